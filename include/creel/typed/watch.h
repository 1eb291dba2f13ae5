/* Part of <creel/typed.h>: watches and their subscriptions. */
#ifndef CREEL_TYPED_WATCH_H
#define CREEL_TYPED_WATCH_H

#include <creel/typed/padding.h>
#include <creel/typed/parts.h>
#include <creel/watch.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#define CREEL_DEFINE_WATCH(name, type) CREEL_DEFINE_WATCH_WITH(name, type, NULL, NULL, NULL)

/* Also gives NAME_subscription, and NAME_listener: a function and its ctx, which listen and unlisten take by
 * address. The caller keeps a listener alive and unchanged while it is registered. */
#define CREEL_DEFINE_WATCH_WITH(name, type, copy_fn, drop_fn, compare_fn)                                    \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                              \
    CREEL_TYPED_HANDLE_(name, creel_watch)                                                                   \
    CREEL_TYPED_HANDLE_(name##_subscription, creel_subscription)                                             \
    CREEL_TYPED_PREDICATE_(name)                                                                             \
    CREEL_TYPED_UPDATE_(name, CREEL_TYPED_COMPARES_(name, (*item_), compare_fn))                             \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(                                   \
        name **self_, const creel_type *type_, name##_item initial_)                                         \
    {                                                                                                        \
        creel_watch *made_ = NULL;                                                                           \
        CREEL_TYPED_CLEAR_(&initial_);                                                                       \
        const creel_status status_ = creel_watch_create(&made_, name##_checked_(self_, type_), &initial_);   \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_, name##_item initial_)          \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_, initial_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, name##_item *value_)                                \
    {                                                                                                        \
        return creel_watch_get(name##_untyped(self_), value_);                                               \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set(name *self_, name##_item value_)                                 \
    {                                                                                                        \
        CREEL_TYPED_COMPARES_(name, value_, compare_fn);                                                     \
        return creel_watch_set(name##_untyped(self_), &value_);                                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_compare_set(name *self_, name##_item expected_, name##_item value_)  \
    {                                                                                                        \
        CREEL_TYPED_COMPARES_(name, expected_, compare_fn);                                                  \
        CREEL_TYPED_CLEAR_(&value_);                                                                         \
        return creel_watch_compare_set(name##_untyped(self_), &expected_, &value_);                          \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_update(name *self_, name##_update_fn update_, void *ctx_)            \
    {                                                                                                        \
        struct name##_update_call_ call_ = {update_, ctx_};                                                  \
        return creel_watch_update(name##_untyped(self_), update_ ? name##_run_update_ : NULL, &call_);       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_wait(name *self_, name##_predicate_fn match_, void *ctx_,            \
                                             name##_item *value_, creel_timeout timeout_)                    \
    {                                                                                                        \
        struct name##_predicate_call_ call_ = {match_, ctx_};                                                \
        return creel_watch_wait(name##_untyped(self_), match_ ? name##_run_predicate_ : NULL, &call_,        \
                                value_, timeout_);                                                           \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_wait_equal(name *self_, name##_item target_, creel_timeout timeout_) \
    {                                                                                                        \
        CREEL_TYPED_COMPARES_(name, target_, compare_fn);                                                    \
        return creel_watch_wait_equal(name##_untyped(self_), &target_, timeout_);                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_close(name *self_)                                                   \
    {                                                                                                        \
        return creel_watch_close(name##_untyped(self_));                                                     \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_subscribe(                                          \
        name *self_, size_t capacity_, name##_item *current_, name##_subscription **subscription_)           \
    {                                                                                                        \
        creel_subscription *made_ = NULL;                                                                    \
        const creel_status status_ = creel_watch_subscribe(name##_untyped(self_), capacity_, current_,       \
                                                           subscription_ ? &made_ : NULL);                   \
        return name##_subscription_created_(subscription_, made_, status_);                                  \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_subscription_next(name##_subscription *self_, name##_item *before_,  \
                                                          name##_item *after_, uint64_t *missed_,            \
                                                          creel_timeout timeout_)                            \
    {                                                                                                        \
        return creel_subscription_next(name##_subscription_untyped(self_), before_, after_, missed_,         \
                                       timeout_);                                                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_subscription_fd(name##_subscription *self_, int *fd_)                \
    {                                                                                                        \
        return creel_subscription_fd(name##_subscription_untyped(self_), fd_);                               \
    }                                                                                                        \
    CREEL_TYPED_FN_ void name##_subscription_close(name##_subscription *self_)                               \
    {                                                                                                        \
        creel_subscription_close(name##_subscription_untyped(self_));                                        \
    }                                                                                                        \
    typedef struct name##_listener {                                                                         \
        void (*changed)(const name##_item *, const name##_item *, void *);                                   \
        void *ctx;                                                                                           \
    } name##_listener;                                                                                       \
    CREEL_TYPED_FN_ void name##_run_listener_(const void *before_, const void *after_, void *ctx_)           \
    {                                                                                                        \
        const name##_listener *listener_ = CREEL_TYPED_CAST_(name##_listener *, ctx_);                       \
        listener_->changed(CREEL_TYPED_CAST_(const name##_item *, before_),                                  \
                           CREEL_TYPED_CAST_(const name##_item *, after_), listener_->ctx);                  \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_listen(name *self_, name##_listener *listener_,                      \
                                               name##_item *current_)                                        \
    {                                                                                                        \
        return creel_watch_listen(name##_untyped(self_),                                                     \
                                  listener_ && listener_->changed ? name##_run_listener_ : NULL, listener_,  \
                                  current_);                                                                 \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_unlisten(name *self_, name##_listener *listener_)                    \
    {                                                                                                        \
        return creel_watch_unlisten(name##_untyped(self_), listener_ ? name##_run_listener_ : NULL,          \
                                    listener_);                                                              \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
