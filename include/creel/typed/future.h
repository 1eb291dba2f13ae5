/* Typed futures, and tasks and groups with typed results. See <creel/typed.h>. */
#ifndef CREEL_TYPED_FUTURE_H
#define CREEL_TYPED_FUTURE_H

#include <creel/group.h>
#include <creel/typed/parts.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

/* A `done` and a task outlive the call that passes them, so their relays keep them in boxes. */
#define CREEL_TYPED_ON_DONE_(name)                                                                           \
    typedef void (*name##_done_fn)(name *, void *);                                                          \
    struct name##_done_call_ {                                                                               \
        name##_done_fn run;                                                                                  \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ void name##_run_done_(creel_future *future_, void *ctx_)                                 \
    {                                                                                                        \
        const struct name##_done_call_ call_ = *CREEL_TYPED_CAST_(struct name##_done_call_ *, ctx_);         \
        creel_box_release(ctx_);                                                                             \
        call_.run(CREEL_TYPED_CAST_(name *, future_), call_.ctx);                                            \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_on_done(name *self_, name##_done_fn done_,          \
                                                                 void *ctx_)                                 \
    {                                                                                                        \
        if (!self_ || !done_)                                                                                \
            return CREEL_INVALID;                                                                            \
        const struct name##_done_call_ call_ = {done_, ctx_};                                                \
        void *box_ = creel_box_new(sizeof call_, NULL);                                                      \
        if (!box_)                                                                                           \
            return CREEL_NO_MEMORY;                                                                          \
        memcpy(box_, &call_, sizeof call_);                                                                  \
        const creel_status status_ = creel_future_on_done(name##_untyped(self_), name##_run_done_, box_);    \
        if (status_ != CREEL_OK)                                                                             \
            creel_box_release(box_);                                                                         \
        return status_;                                                                                      \
    }

/* Defines OWNER_submit, for the tasks of the future `name`. `target` is `base`, or a typed name for it. */
#define CREEL_TYPED_SUBMIT_TO_(owner, name, target, base)                                                    \
    CREEL_TYPED_FN_ creel_status owner##_submit(target *target_, const name##_task *task_, name **future_,   \
                                                creel_timeout timeout_)                                      \
    {                                                                                                        \
        if (!task_ || !task_->run || (task_->result && !name##_checked_(task_, task_->result)))              \
            return CREEL_INVALID;                                                                            \
        void *box_ = creel_box_new(sizeof *task_, NULL);                                                     \
        if (!box_)                                                                                           \
            return CREEL_NO_MEMORY;                                                                          \
        memcpy(box_, task_, sizeof *task_);                                                                  \
        const creel_type type_ = task_->result ? *task_->result : name##_type_();                            \
        const creel_task relay_ = {name##_run_task_, box_, name##_drop_task_, &type_, {NULL, NULL}};         \
        creel_future *made_ = NULL;                                                                          \
        const creel_status status_ = base##_submit_boxed(CREEL_TYPED_CAST_(base *, target_), &relay_,        \
                                                         future_ ? &made_ : NULL, timeout_);                 \
        return name##_created_(future_, made_, status_);                                                     \
    }

#define CREEL_TYPED_SUBMIT_(name)                                                                            \
    typedef struct name##_task {                                                                             \
        creel_status (*run)(name##_item *, void *);                                                          \
        void *ctx;                                                                                           \
        void (*drop)(void *);                                                                                \
        const creel_type *result;                                                                            \
    } name##_task;                                                                                           \
    CREEL_TYPED_FN_ creel_status name##_run_task_(void *result_, void *ctx_)                                 \
    {                                                                                                        \
        const name##_task *task_ = CREEL_TYPED_CAST_(name##_task *, ctx_);                                   \
        return task_->run(CREEL_TYPED_CAST_(name##_item *, result_), task_->ctx);                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ void name##_drop_task_(void *ctx_)                                                       \
    {                                                                                                        \
        const name##_task *task_ = CREEL_TYPED_CAST_(name##_task *, ctx_);                                   \
        if (task_->drop)                                                                                     \
            task_->drop(task_->ctx);                                                                         \
        creel_box_release(ctx_);                                                                             \
    }                                                                                                        \
    CREEL_TYPED_SUBMIT_TO_(name, name, creel_pool, creel_pool)

#define CREEL_DEFINE_FUTURE(name, type) CREEL_DEFINE_FUTURE_WITH(name, type, NULL, NULL)

#define CREEL_DEFINE_FUTURE_WITH(name, type, copy_fn, drop_fn)                                               \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, NULL)                                                    \
    CREEL_TYPED_POINTER_(name, creel_future)                                                                 \
    /* To the untyped create, a NULL type is no mistake. */                                                  \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(name **self_,                      \
                                                                          const creel_type *type_)           \
    {                                                                                                        \
        creel_future *made_ = NULL;                                                                          \
        const creel_status status_ =                                                                         \
            name##_checked_(self_, type_) ? creel_future_create(&made_, type_) : CREEL_INVALID;              \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_)                                \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_);                                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ name *name##_retain(name *self_)                                                         \
    {                                                                                                        \
        return CREEL_TYPED_CAST_(name *, creel_future_retain(name##_untyped(self_)));                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ void name##_release(name *self_)                                                         \
    {                                                                                                        \
        creel_future_release(name##_untyped(self_));                                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set(name *self_, name##_item value_)                                 \
    {                                                                                                        \
        return creel_future_set(name##_untyped(self_), &value_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_fail(name *self_, creel_status failure_)                             \
    {                                                                                                        \
        return creel_future_fail(name##_untyped(self_), failure_);                                           \
    }                                                                                                        \
    CREEL_TYPED_FN_ bool name##_cancel(name *self_)                                                          \
    {                                                                                                        \
        return creel_future_cancel(name##_untyped(self_));                                                   \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_wait(name *self_, creel_timeout timeout_)                            \
    {                                                                                                        \
        return creel_future_wait(name##_untyped(self_), timeout_);                                           \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, name##_item *value_, creel_timeout timeout_)        \
    {                                                                                                        \
        return creel_future_get(name##_untyped(self_), value_, timeout_);                                    \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_take(name *self_, name##_item *value_, creel_timeout timeout_)       \
    {                                                                                                        \
        return creel_future_take(name##_untyped(self_), value_, timeout_);                                   \
    }                                                                                                        \
    CREEL_TYPED_ON_DONE_(name)                                                                               \
    CREEL_TYPED_SUBMIT_(name)                                                                                \
    CREEL_TYPED_END_(name)

#define CREEL_DEFINE_GROUP(name, future)                                                                     \
    CREEL_TYPED_HANDLE_(name, creel_group)                                                                   \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_, creel_pool *pool_)             \
    {                                                                                                        \
        creel_group *made_ = NULL;                                                                           \
        const creel_status status_ = creel_group_create(self_ ? &made_ : NULL, pool_);                       \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ void name##_cancel(name *self_)                                                          \
    {                                                                                                        \
        creel_group_cancel(name##_untyped(self_));                                                           \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_wait(name *self_, creel_timeout timeout_)                            \
    {                                                                                                        \
        return creel_group_wait(name##_untyped(self_), timeout_);                                            \
    }                                                                                                        \
    CREEL_TYPED_SUBMIT_TO_(name, future, name, creel_group)                                                  \
    struct name

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
