/* Typed wrappers: one line gives a container a type of its own, and functions that the compiler checks.
 *
 *     CREEL_DEFINE_QUEUE(job_queue, struct job);
 *
 *     job_queue *queue;
 *     status = job_queue_create(&queue, NULL);
 *     status = job_queue_put(queue, job, CREEL_FOREVER);
 *     status = job_queue_get(queue, &job, CREEL_FOREVER);
 *
 * Each creel_queue_X becomes job_queue_X, with the same arguments and rules, except that create takes no
 * creel_type, single items go in by value, and callbacks that are arguments see the item's own type.
 * Every definition also gives:
 *
 *     NAME_item               the item's type
 *     NAME_untyped            the same container, for the creel_ functions
 *     NAME_create_with_type   create with a creel_type of the item's size, such as creel_type_string
 *
 * The _WITH forms are for items that own something or have an order. Any of their functions may be NULL:
 *
 *     bool copy(NAME_item *item);
 *     void drop(NAME_item *item);
 *     int compare(const NAME_item *a, const NAME_item *b);
 *
 * Passing a struct by value does not keep its padding, so a list or watch of padded structs needs `compare`.
 * Definitions go at file scope, and may be shared in a header. Names that end in _ are private. */
#ifndef CREEL_TYPED_H
#define CREEL_TYPED_H

#include <creel/cache.h>
#include <creel/common.h>
#include <creel/deque.h>
#include <creel/dict.h>
#include <creel/list.h>
#include <creel/queue.h>
#include <creel/watch.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#define CREEL_DEFINE_QUEUE(name, type) CREEL_DEFINE_QUEUE_WITH(name, type, NULL, NULL, NULL)
#define CREEL_DEFINE_LIST(name, type) CREEL_DEFINE_LIST_WITH(name, type, NULL, NULL, NULL)
#define CREEL_DEFINE_DEQUE(name, type) CREEL_DEFINE_DEQUE_WITH(name, type, NULL, NULL)
#define CREEL_DEFINE_DICT(name, type) CREEL_DEFINE_DICT_WITH(name, type, NULL, NULL)
#define CREEL_DEFINE_CACHE(name, type) CREEL_DEFINE_CACHE_WITH(name, type, NULL, NULL)
#define CREEL_DEFINE_WATCH(name, type) CREEL_DEFINE_WATCH_WITH(name, type, NULL, NULL, NULL)

/* In a CREEL_PRIORITY queue whose options have no compare, `compare_fn` orders equal priorities. */
#define CREEL_DEFINE_QUEUE_WITH(name, type, copy_fn, drop_fn, compare_fn)                                    \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                              \
    CREEL_TYPED_HANDLE_(name, creel_queue)                                                                   \
    CREEL_TYPED_CONTENTS_(name, creel_queue)                                                                 \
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
        if (options_ && options_->order == CREEL_PRIORITY && !options_->compare) {                           \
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

#define CREEL_DEFINE_LIST_WITH(name, type, copy_fn, drop_fn, compare_fn)                                     \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                              \
    CREEL_TYPED_HANDLE_(name, creel_list)                                                                    \
    CREEL_TYPED_CONTENTS_(name, creel_list)                                                                  \
    CREEL_TYPED_SNAPSHOT_(name, creel_list)                                                                  \
    CREEL_TYPED_PREDICATE_(name)                                                                             \
    CREEL_TYPED_REMOVE_IF_(name, creel_list)                                                                 \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(name **self_,                      \
                                                                          const creel_type *type_)           \
    {                                                                                                        \
        creel_list *made_ = NULL;                                                                            \
        const creel_status status_ = creel_list_create(&made_, name##_checked_(self_, type_));               \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_)                                \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_);                                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_append(name *self_, name##_item item_)                               \
    {                                                                                                        \
        return creel_list_append(name##_untyped(self_), &item_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_append_unique(name *self_, name##_item item_)                        \
    {                                                                                                        \
        return creel_list_append_unique(name##_untyped(self_), &item_);                                      \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_extend(name *self_, const name##_item *items_, size_t count_)        \
    {                                                                                                        \
        return creel_list_extend(name##_untyped(self_), items_, count_);                                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_insert(name *self_, ptrdiff_t index_, name##_item item_)             \
    {                                                                                                        \
        return creel_list_insert(name##_untyped(self_), index_, &item_);                                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, ptrdiff_t index_, name##_item *item_)               \
    {                                                                                                        \
        return creel_list_get(name##_untyped(self_), index_, item_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set(name *self_, ptrdiff_t index_, name##_item item_)                \
    {                                                                                                        \
        return creel_list_set(name##_untyped(self_), index_, &item_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop(name *self_, ptrdiff_t index_, name##_item *item_)               \
    {                                                                                                        \
        return creel_list_pop(name##_untyped(self_), index_, item_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_find(name *self_, name##_item item_, size_t *index_)                 \
    {                                                                                                        \
        return creel_list_find(name##_untyped(self_), &item_, index_);                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_remove(name *self_, name##_item item_)                               \
    {                                                                                                        \
        return creel_list_remove(name##_untyped(self_), &item_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_sort(name *self_)                                                    \
    {                                                                                                        \
        return creel_list_sort(name##_untyped(self_));                                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_reverse(name *self_)                                                 \
    {                                                                                                        \
        return creel_list_reverse(name##_untyped(self_));                                                    \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_lock *name##_get_lock(name *self_)                                                 \
    {                                                                                                        \
        return creel_list_get_lock(name##_untyped(self_));                                                   \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

#define CREEL_DEFINE_DEQUE_WITH(name, type, copy_fn, drop_fn)                                                \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, NULL)                                                    \
    CREEL_TYPED_HANDLE_(name, creel_deque)                                                                   \
    CREEL_TYPED_CONTENTS_(name, creel_deque)                                                                 \
    CREEL_TYPED_SNAPSHOT_(name, creel_deque)                                                                 \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(                                   \
        name **self_, const creel_type *type_, size_t max_size_)                                             \
    {                                                                                                        \
        creel_deque *made_ = NULL;                                                                           \
        const creel_status status_ = creel_deque_create(&made_, name##_checked_(self_, type_), max_size_);   \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_, size_t max_size_)              \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_, max_size_);                                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_push_back(name *self_, name##_item item_)                            \
    {                                                                                                        \
        return creel_deque_push_back(name##_untyped(self_), &item_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_push_front(name *self_, name##_item item_)                           \
    {                                                                                                        \
        return creel_deque_push_front(name##_untyped(self_), &item_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop_back(name *self_, name##_item *item_)                            \
    {                                                                                                        \
        return creel_deque_pop_back(name##_untyped(self_), item_);                                           \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop_front(name *self_, name##_item *item_)                           \
    {                                                                                                        \
        return creel_deque_pop_front(name##_untyped(self_), item_);                                          \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, ptrdiff_t index_, name##_item *item_)               \
    {                                                                                                        \
        return creel_deque_get(name##_untyped(self_), index_, item_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_rotate(name *self_, ptrdiff_t steps_)                                \
    {                                                                                                        \
        return creel_deque_rotate(name##_untyped(self_), steps_);                                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_lock *name##_get_lock(name *self_)                                                 \
    {                                                                                                        \
        return creel_deque_get_lock(name##_untyped(self_));                                                  \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

#define CREEL_DEFINE_DICT_WITH(name, type, copy_fn, drop_fn)                                                 \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, NULL)                                                    \
    CREEL_TYPED_HANDLE_(name, creel_dict)                                                                    \
    CREEL_TYPED_CONTENTS_(name, creel_dict)                                                                  \
    CREEL_TYPED_SNAPSHOT_(name, creel_dict)                                                                  \
    CREEL_TYPED_UPDATE_(name)                                                                                \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(name **self_,                      \
                                                                          const creel_type *type_)           \
    {                                                                                                        \
        creel_dict *made_ = NULL;                                                                            \
        const creel_status status_ = creel_dict_create(&made_, name##_checked_(self_, type_));               \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_)                                \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_);                                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, creel_key key_, name##_item *value_)                \
    {                                                                                                        \
        return creel_dict_get(name##_untyped(self_), key_, value_);                                          \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set(name *self_, creel_key key_, name##_item value_)                 \
    {                                                                                                        \
        return creel_dict_set(name##_untyped(self_), key_, &value_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_add(name *self_, creel_key key_, name##_item value_)                 \
    {                                                                                                        \
        return creel_dict_add(name##_untyped(self_), key_, &value_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop(name *self_, creel_key key_, name##_item *value_)                \
    {                                                                                                        \
        return creel_dict_pop(name##_untyped(self_), key_, value_);                                          \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_update(name *self_, creel_key key_, name##_update_fn update_,        \
                                               void *ctx_)                                                   \
    {                                                                                                        \
        struct name##_update_call_ call_ = {update_, ctx_};                                                  \
        return creel_dict_update(name##_untyped(self_), key_, update_ ? name##_run_update_ : NULL, &call_);  \
    }                                                                                                        \
    typedef bool (*name##_update_many_fn)(const name##_item *const *, name##_item *, void *);                \
    struct name##_update_many_call_ {                                                                        \
        name##_update_many_fn run;                                                                           \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ bool name##_run_update_many_(const void *const *current_, void *next_, void *ctx_)       \
    {                                                                                                        \
        const struct name##_update_many_call_ *call_ =                                                       \
            CREEL_TYPED_CAST_(struct name##_update_many_call_ *, ctx_);                                      \
        return call_->run(CREEL_TYPED_CAST_(const name##_item *const *, current_),                           \
                          CREEL_TYPED_CAST_(name##_item *, next_), call_->ctx);                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_update_many(name *self_, const creel_key *keys_, size_t count_,      \
                                                    name##_update_many_fn update_, void *ctx_)               \
    {                                                                                                        \
        struct name##_update_many_call_ call_ = {update_, ctx_};                                             \
        return creel_dict_update_many(name##_untyped(self_), keys_, count_,                                  \
                                      update_ ? name##_run_update_many_ : NULL, &call_);                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_drain(name *self_, creel_snapshot **snapshot_)                       \
    {                                                                                                        \
        return creel_dict_drain(name##_untyped(self_), snapshot_);                                           \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

#define CREEL_DEFINE_CACHE_WITH(name, type, copy_fn, drop_fn)                                                \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, NULL)                                                    \
    CREEL_TYPED_HANDLE_(name, creel_cache)                                                                   \
    CREEL_TYPED_CONTENTS_(name, creel_cache)                                                                 \
    CREEL_TYPED_SNAPSHOT_(name, creel_cache)                                                                 \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(                                   \
        name **self_, const creel_type *type_, const creel_cache_options *options_)                          \
    {                                                                                                        \
        creel_cache *made_ = NULL;                                                                           \
        const creel_status status_ = creel_cache_create(&made_, name##_checked_(self_, type_), options_);    \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_,                                \
                                                                const creel_cache_options *options_)         \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_, options_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, creel_key key_, name##_item *value_)                \
    {                                                                                                        \
        return creel_cache_get(name##_untyped(self_), key_, value_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_peek(name *self_, creel_key key_, name##_item *value_)               \
    {                                                                                                        \
        return creel_cache_peek(name##_untyped(self_), key_, value_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_put(name *self_, creel_key key_, name##_item value_)                 \
    {                                                                                                        \
        return creel_cache_put(name##_untyped(self_), key_, &value_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_put_ttl(name *self_, creel_key key_, name##_item value_,             \
                                                creel_timeout ttl_)                                          \
    {                                                                                                        \
        return creel_cache_put_ttl(name##_untyped(self_), key_, &value_, ttl_);                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop(name *self_, creel_key key_, name##_item *value_)                \
    {                                                                                                        \
        return creel_cache_pop(name##_untyped(self_), key_, value_);                                         \
    }                                                                                                        \
    typedef creel_status (*name##_load_fn)(creel_key, name##_item *, creel_load *, void *);                  \
    struct name##_load_call_ {                                                                               \
        name##_load_fn run;                                                                                  \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ creel_status name##_run_load_(creel_key key_, void *value_, creel_load *load_,           \
                                                  void *ctx_)                                                \
    {                                                                                                        \
        const struct name##_load_call_ *call_ = CREEL_TYPED_CAST_(struct name##_load_call_ *, ctx_);         \
        return call_->run(key_, CREEL_TYPED_CAST_(name##_item *, value_), load_, call_->ctx);                \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get_or_load(name *self_, creel_key key_, name##_item *value_,        \
                                                    name##_load_fn load_, void *ctx_,                        \
                                                    creel_timeout timeout_)                                  \
    {                                                                                                        \
        struct name##_load_call_ call_ = {load_, ctx_};                                                      \
        return creel_cache_get_or_load(name##_untyped(self_), key_, value_, load_ ? name##_run_load_ : NULL, \
                                       &call_, timeout_);                                                    \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_evict(name *self_, size_t count_)                                    \
    {                                                                                                        \
        return creel_cache_evict(name##_untyped(self_), count_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_resize(name *self_, size_t capacity_)                                \
    {                                                                                                        \
        return creel_cache_resize(name##_untyped(self_), capacity_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get_stats(name *self_, creel_cache_stats *stats_)                    \
    {                                                                                                        \
        return creel_cache_get_stats(name##_untyped(self_), stats_);                                         \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

/* Also gives NAME_subscription, and NAME_listener: a function and its ctx, which listen and unlisten take by
 * address. The caller keeps a listener alive and unchanged while it is registered. */
#define CREEL_DEFINE_WATCH_WITH(name, type, copy_fn, drop_fn, compare_fn)                                    \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                              \
    CREEL_TYPED_HANDLE_(name, creel_watch)                                                                   \
    CREEL_TYPED_HANDLE_(name##_subscription, creel_subscription)                                             \
    CREEL_TYPED_PREDICATE_(name)                                                                             \
    CREEL_TYPED_UPDATE_(name)                                                                                \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(                                   \
        name **self_, const creel_type *type_, name##_item initial_)                                         \
    {                                                                                                        \
        creel_watch *made_ = NULL;                                                                           \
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
        return creel_watch_set(name##_untyped(self_), &value_);                                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_compare_set(name *self_, name##_item expected_, name##_item value_)  \
    {                                                                                                        \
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

/* The rest is private: the parts that the definitions share. Their parameters end in _ too, so that they
 * shadow none of the program's names. */

/* C forbids passing one kind of pointer for another, yet GCC before 14 and Clang only warn of it. A
 * definition makes it an error for the rest of its file, unless CREEL_TYPED_WARN_ONLY is defined before this
 * header. */
#define CREEL_TYPED_PRAGMA_(text) _Pragma(#text)
#if defined(__cplusplus) || defined(CREEL_TYPED_WARN_ONLY)
#define CREEL_TYPED_STRICT_
#elif defined(__clang__)
#define CREEL_TYPED_STRICT_                                                                                  \
    CREEL_TYPED_PRAGMA_(clang diagnostic error "-Wincompatible-pointer-types")                               \
    CREEL_TYPED_PRAGMA_(clang diagnostic error "-Wint-conversion")                                           \
    /* Clang's group takes in a lost const, which goes back to being a warning. */                           \
    CREEL_TYPED_PRAGMA_(clang diagnostic ignored "-Wincompatible-pointer-types-discards-qualifiers")         \
    CREEL_TYPED_PRAGMA_(clang diagnostic warning "-Wincompatible-pointer-types-discards-qualifiers")
#else
#define CREEL_TYPED_STRICT_                                                                                  \
    CREEL_TYPED_PRAGMA_(GCC diagnostic error "-Wincompatible-pointer-types")                                 \
    CREEL_TYPED_PRAGMA_(GCC diagnostic error "-Wint-conversion")
#endif

#define CREEL_TYPED_FN_ static inline __attribute__((unused))

#ifdef __cplusplus
#define CREEL_TYPED_CAST_(type, pointer) reinterpret_cast<type>(pointer)
#define CREEL_TYPED_END_(name)                                                                               \
    static_assert(sizeof(name##_item) <= CREEL_ITEM_MAX, "an item is at most CREEL_ITEM_MAX bytes");         \
    static_assert(__is_trivially_copyable(name##_item), "an item must survive memcpy")
#else
#define CREEL_TYPED_CAST_(type, pointer) ((type)(pointer))
#define CREEL_TYPED_END_(name)                                                                               \
    typedef char name##_item_is_at_most_CREEL_ITEM_MAX_[sizeof(name##_item) <= CREEL_ITEM_MAX ? 1 : -1]
#endif

/* An array would go in as a pointer to its first element. No function can return one, so it is refused here.
 */
#define CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                          \
    CREEL_TYPED_STRICT_                                                                                      \
    typedef type name##_item;                                                                                \
    typedef name##_item name##_item_is_not_an_array_(void);                                                  \
    static const struct name##_functions_ {                                                                  \
        bool (*copy)(name##_item *);                                                                         \
        void (*drop)(name##_item *);                                                                         \
        int (*compare)(const name##_item *, const name##_item *);                                            \
    } name##_given_ = {copy_fn, drop_fn, compare_fn};                                                        \
    CREEL_TYPED_FN_ bool name##_run_copy_(void *item_, void *ctx_)                                           \
    {                                                                                                        \
        (void)ctx_;                                                                                          \
        return !name##_given_.copy || name##_given_.copy(CREEL_TYPED_CAST_(name##_item *, item_));           \
    }                                                                                                        \
    CREEL_TYPED_FN_ void name##_run_drop_(void *item_, void *ctx_)                                           \
    {                                                                                                        \
        (void)ctx_;                                                                                          \
        if (name##_given_.drop)                                                                              \
            name##_given_.drop(CREEL_TYPED_CAST_(name##_item *, item_));                                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ int name##_run_compare_(const void *a_, const void *b_, void *ctx_)                      \
    {                                                                                                        \
        (void)ctx_;                                                                                          \
        return name##_given_.compare ? name##_given_.compare(CREEL_TYPED_CAST_(const name##_item *, a_),     \
                                                             CREEL_TYPED_CAST_(const name##_item *, b_))     \
                                     : 0;                                                                    \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_type name##_type_(void)                                                            \
    {                                                                                                        \
        creel_type type_ = {sizeof(name##_item), NULL, NULL, NULL, NULL, NULL, {NULL, NULL}};                \
        type_.copy = name##_given_.copy ? name##_run_copy_ : NULL;                                           \
        type_.drop = name##_given_.drop ? name##_run_drop_ : NULL;                                           \
        type_.compare = name##_given_.compare ? name##_run_compare_ : NULL;                                  \
        return type_;                                                                                        \
    }                                                                                                        \
    /* NULL, which create refuses, if there is no output or the type is of another size. */                  \
    CREEL_TYPED_FN_ const creel_type *name##_checked_(const void *output_, const creel_type *type_)          \
    {                                                                                                        \
        return output_ && type_ && type_->size == sizeof(name##_item) ? type_ : NULL;                        \
    }

#define CREEL_TYPED_HANDLE_(name, base)                                                                      \
    typedef struct name name;                                                                                \
    CREEL_TYPED_FN_ base *name##_untyped(name *self_)                                                        \
    {                                                                                                        \
        return CREEL_TYPED_CAST_(base *, self_);                                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ void name##_destroy(name *self_)                                                         \
    {                                                                                                        \
        base##_destroy(name##_untyped(self_));                                                               \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_created_(name **self_, base *made_, creel_status status_)            \
    {                                                                                                        \
        if (self_ && status_ == CREEL_OK)                                                                    \
            *self_ = CREEL_TYPED_CAST_(name *, made_);                                                       \
        return status_;                                                                                      \
    }

#define CREEL_TYPED_CONTENTS_(name, base)                                                                    \
    CREEL_TYPED_FN_ creel_status name##_clear(name *self_)                                                   \
    {                                                                                                        \
        return base##_clear(name##_untyped(self_));                                                          \
    }                                                                                                        \
    CREEL_TYPED_FN_ size_t name##_size(name *self_)                                                          \
    {                                                                                                        \
        return base##_size(name##_untyped(self_));                                                           \
    }

#define CREEL_TYPED_SNAPSHOT_(name, base)                                                                    \
    CREEL_TYPED_FN_ creel_status name##_snapshot(name *self_, creel_snapshot **snapshot_)                    \
    {                                                                                                        \
        return base##_snapshot(name##_untyped(self_), snapshot_);                                            \
    }                                                                                                        \
    CREEL_TYPED_FN_ const name##_item *name##_snapshot_values(const creel_snapshot *snapshot_)               \
    {                                                                                                        \
        return snapshot_ ? CREEL_TYPED_CAST_(const name##_item *, snapshot_->values) : NULL;                 \
    }

/* Calling a function through a pointer of another type is undefined, so each typed callback has a relay. */
#define CREEL_TYPED_PREDICATE_(name)                                                                         \
    typedef bool (*name##_predicate_fn)(const name##_item *, void *);                                        \
    struct name##_predicate_call_ {                                                                          \
        name##_predicate_fn run;                                                                             \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ bool name##_run_predicate_(const void *item_, void *ctx_)                                \
    {                                                                                                        \
        const struct name##_predicate_call_ *call_ =                                                         \
            CREEL_TYPED_CAST_(struct name##_predicate_call_ *, ctx_);                                        \
        return call_->run(CREEL_TYPED_CAST_(const name##_item *, item_), call_->ctx);                        \
    }

#define CREEL_TYPED_REMOVE_IF_(name, base)                                                                   \
    CREEL_TYPED_FN_ creel_status name##_remove_if(name *self_, name##_predicate_fn match_, void *ctx_,       \
                                                  size_t *removed_)                                          \
    {                                                                                                        \
        struct name##_predicate_call_ call_ = {match_, ctx_};                                                \
        return base##_remove_if(name##_untyped(self_), match_ ? name##_run_predicate_ : NULL, &call_,        \
                                removed_);                                                                   \
    }

#define CREEL_TYPED_UPDATE_(name)                                                                            \
    typedef creel_action (*name##_update_fn)(const name##_item *, name##_item *, void *);                    \
    struct name##_update_call_ {                                                                             \
        name##_update_fn run;                                                                                \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ creel_action name##_run_update_(const void *current_, void *next_, void *ctx_)           \
    {                                                                                                        \
        const struct name##_update_call_ *call_ = CREEL_TYPED_CAST_(struct name##_update_call_ *, ctx_);     \
        return call_->run(CREEL_TYPED_CAST_(const name##_item *, current_),                                  \
                          CREEL_TYPED_CAST_(name##_item *, next_), call_->ctx);                              \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
