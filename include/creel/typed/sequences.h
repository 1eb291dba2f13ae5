/* Part of <creel/typed.h>: lists and deques. */
#ifndef CREEL_TYPED_SEQUENCES_H
#define CREEL_TYPED_SEQUENCES_H

#include <creel/deque.h>
#include <creel/list.h>
#include <creel/typed/padding.h>
#include <creel/typed/parts.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#define CREEL_DEFINE_LIST(name, type) CREEL_DEFINE_LIST_WITH(name, type, NULL, NULL, NULL)
#define CREEL_DEFINE_DEQUE(name, type) CREEL_DEFINE_DEQUE_WITH(name, type, NULL, NULL)

#define CREEL_DEFINE_LIST_WITH(name, type, copy_fn, drop_fn, compare_fn)                                     \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, compare_fn)                                              \
    CREEL_TYPED_HANDLE_(name, creel_list)                                                                    \
    CREEL_TYPED_CONTENTS_(name, creel_list)                                                                  \
    CREEL_TYPED_SNAPSHOT_(name, creel_list)                                                                  \
    CREEL_TYPED_PREDICATE_(name)                                                                             \
    CREEL_TYPED_REMOVE_IF_(name, creel_list)                                                                 \
    CREEL_TYPED_CREATE_(name, creel_list)                                                                    \
    CREEL_TYPED_FN_ creel_status name##_append(name *self_, name##_item item_)                               \
    {                                                                                                        \
        CREEL_TYPED_CLEAR_(&item_);                                                                          \
        return creel_list_append(name##_untyped(self_), &item_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_append_unique(name *self_, name##_item item_)                        \
    {                                                                                                        \
        CREEL_TYPED_COMPARES_(name, item_, compare_fn);                                                      \
        return creel_list_append_unique(name##_untyped(self_), &item_);                                      \
    }                                                                                                        \
    /* The caller's items are constant, so padding is cleared in a copy. No call on a list can be cancelled. \
     */                                                                                                      \
    CREEL_TYPED_FN_ creel_status name##_extend(name *self_, const name##_item *items_, size_t count_)        \
    {                                                                                                        \
        union {                                                                                              \
            unsigned char bytes[sizeof(name##_item)];                                                        \
            name##_item item;                                                                                \
        } ones_ = {{0}};                                                                                     \
        memset(ones_.bytes, 0xff, sizeof ones_.bytes);                                                       \
        CREEL_TYPED_CLEAR_(&ones_.item);                                                                     \
        const bool has_padding_ =                                                                            \
            ones_.bytes[0] != 0xff || memcmp(ones_.bytes, ones_.bytes + 1, sizeof ones_.bytes - 1) != 0;     \
        if (!has_padding_ || !self_ || !items_ || count_ == 0 || count_ > SIZE_MAX / 2 / sizeof *items_)     \
            return creel_list_extend(name##_untyped(self_), items_, count_);                                 \
        void *copy_ = __builtin_malloc(count_ * sizeof *items_);                                             \
        if (!copy_)                                                                                          \
            return CREEL_NO_MEMORY;                                                                          \
        memcpy(copy_, items_, count_ * sizeof *items_);                                                      \
        for (size_t i_ = 0; i_ < count_; i_++)                                                               \
            CREEL_TYPED_CLEAR_(CREEL_TYPED_CAST_(name##_item *, copy_) + i_);                                \
        const creel_status status_ = creel_list_extend(name##_untyped(self_), copy_, count_);                \
        __builtin_free(copy_);                                                                               \
        return status_;                                                                                      \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_insert(name *self_, ptrdiff_t index_, name##_item item_)             \
    {                                                                                                        \
        CREEL_TYPED_CLEAR_(&item_);                                                                          \
        return creel_list_insert(name##_untyped(self_), index_, &item_);                                     \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, ptrdiff_t index_, name##_item *item_)               \
    {                                                                                                        \
        return creel_list_get(name##_untyped(self_), index_, item_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set(name *self_, ptrdiff_t index_, name##_item item_)                \
    {                                                                                                        \
        CREEL_TYPED_CLEAR_(&item_);                                                                          \
        return creel_list_set(name##_untyped(self_), index_, &item_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop(name *self_, ptrdiff_t index_, name##_item *item_)               \
    {                                                                                                        \
        return creel_list_pop(name##_untyped(self_), index_, item_);                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_find(name *self_, name##_item item_, size_t *index_)                 \
    {                                                                                                        \
        CREEL_TYPED_COMPARES_(name, item_, compare_fn);                                                      \
        return creel_list_find(name##_untyped(self_), &item_, index_);                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_remove(name *self_, name##_item item_)                               \
    {                                                                                                        \
        CREEL_TYPED_COMPARES_(name, item_, compare_fn);                                                      \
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

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
