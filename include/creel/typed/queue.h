/* Part of <creel/typed.h>: queues. */
#ifndef CREEL_TYPED_QUEUE_H
#define CREEL_TYPED_QUEUE_H

#include <creel/queue.h>
#include <creel/typed/parts.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#define CREEL_DEFINE_QUEUE(name, type) CREEL_DEFINE_QUEUE_WITH(name, type, NULL, NULL, NULL)

/* In a priority or delayed queue whose options have no compare, `compare_fn` orders ties. */
#define CREEL_DEFINE_QUEUE_WITH(name, type, copy_fn, drop_fn, compare_fn)                                    \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                              \
    CREEL_TYPED_HANDLE_(name, creel_queue)                                                                   \
    CREEL_TYPED_CONTENTS_(name, creel_queue)                                                                 \
    CREEL_TYPED_SNAPSHOT_(name, creel_queue)                                                                 \
    CREEL_TYPED_PREDICATE_(name)                                                                             \
    CREEL_TYPED_REMOVE_IF_(name, creel_queue)                                                                \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(                                   \
        name **self_, const creel_type *type_, const creel_queue_options *options_)                          \
    {                                                                                                        \
        creel_queue *made_ = NULL;                                                                           \
        const creel_status status_ = creel_queue_create(&made_, name##_checked_(self_, type_), options_);    \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_,                                \
                                                                const creel_queue_options *options_)         \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        creel_queue_options ordered_;                                                                        \
        if (options_ && options_->order >= CREEL_PRIORITY && !options_->compare) {                           \
            ordered_ = *options_;                                                                            \
            ordered_.compare = type_.compare;                                                                \
            options_ = &ordered_;                                                                            \
        }                                                                                                    \
        return name##_create_with_type(self_, &type_, options_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_put(name *self_, name##_item item_, creel_timeout timeout_)          \
    {                                                                                                        \
        return creel_queue_put(name##_untyped(self_), &item_, timeout_);                                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_put_priority(name *self_, name##_item item_, int64_t priority_,      \
                                                     creel_timeout timeout_)                                 \
    {                                                                                                        \
        return creel_queue_put_priority(name##_untyped(self_), &item_, priority_, timeout_);                 \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_put_delayed(name *self_, name##_item item_, creel_timeout delay_,    \
                                                    creel_timeout timeout_)                                  \
    {                                                                                                        \
        return creel_queue_put_delayed(name##_untyped(self_), &item_, delay_, timeout_);                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, name##_item *item_, creel_timeout timeout_)         \
    {                                                                                                        \
        return creel_queue_get(name##_untyped(self_), item_, timeout_);                                      \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_peek(name *self_, name##_item *item_)                                \
    {                                                                                                        \
        return creel_queue_peek(name##_untyped(self_), item_);                                               \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_put_many(name *self_, const name##_item *items_, size_t count_,      \
                                                 size_t *done_, creel_timeout timeout_)                      \
    {                                                                                                        \
        return creel_queue_put_many(name##_untyped(self_), items_, count_, done_, timeout_);                 \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get_many(name *self_, name##_item *items_, size_t max_,              \
                                                 size_t *done_, creel_timeout timeout_)                      \
    {                                                                                                        \
        return creel_queue_get_many(name##_untyped(self_), items_, max_, done_, timeout_);                   \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get_any(name *const *queues_, size_t count_, name##_item *item_,     \
                                                size_t *which_, creel_timeout timeout_)                      \
    {                                                                                                        \
        return creel_queue_get_any(CREEL_TYPED_CAST_(creel_queue *const *, queues_), count_, item_, which_,  \
                                   timeout_);                                                                \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_task_done(name *self_, size_t count_)                                \
    {                                                                                                        \
        return creel_queue_task_done(name##_untyped(self_), count_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_join(name *self_, creel_timeout timeout_)                            \
    {                                                                                                        \
        return creel_queue_join(name##_untyped(self_), timeout_);                                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_close(name *self_)                                                   \
    {                                                                                                        \
        return creel_queue_close(name##_untyped(self_));                                                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_resize(name *self_, size_t capacity_)                                \
    {                                                                                                        \
        return creel_queue_resize(name##_untyped(self_), capacity_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get_stats(name *self_, creel_queue_stats *stats_)                    \
    {                                                                                                        \
        return creel_queue_get_stats(name##_untyped(self_), stats_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_fd(name *self_, creel_readiness readiness_, int *fd_)                \
    {                                                                                                        \
        return creel_queue_fd(name##_untyped(self_), readiness_, fd_);                                       \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
