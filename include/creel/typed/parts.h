/* Private to <creel/typed.h>: the parts that the definitions share. Their parameters end in _ too, so that
 * they shadow none of the program's names. */
#ifndef CREEL_TYPED_PARTS_H
#define CREEL_TYPED_PARTS_H

#include <creel/common.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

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
/* What malloc gives at the least. C99 has no max_align_t. */
#define CREEL_TYPED_ALIGNMENT_ (2 * sizeof(size_t))

#ifdef __cplusplus
#define CREEL_TYPED_CAST_(type, pointer) reinterpret_cast<type>(pointer)
#define CREEL_TYPED_END_(name)                                                                               \
    static_assert(sizeof(name##_item) <= CREEL_ITEM_MAX, "an item is at most CREEL_ITEM_MAX bytes");         \
    static_assert(alignof(name##_item) <= CREEL_TYPED_ALIGNMENT_,                                            \
                  "an item is aligned no more than by malloc");                                              \
    static_assert(__is_trivially_copyable(name##_item), "an item must survive memcpy")
#else
#define CREEL_TYPED_CAST_(type, pointer) ((type)(pointer))
#define CREEL_TYPED_END_(name)                                                                               \
    typedef char                                                                                             \
        name##_item_is_not_over_aligned_[__alignof__(name##_item) <= CREEL_TYPED_ALIGNMENT_ ? 1 : -1];       \
    typedef char name##_item_is_at_most_CREEL_ITEM_MAX_[sizeof(name##_item) <= CREEL_ITEM_MAX ? 1 : -1]
#endif

/* An array would go in as a pointer to its first element. No function can return one, which refuses it. */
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

#define CREEL_TYPED_POINTER_(name, base)                                                                     \
    typedef struct name name;                                                                                \
    CREEL_TYPED_FN_ base *name##_untyped(name *self_)                                                        \
    {                                                                                                        \
        return CREEL_TYPED_CAST_(base *, self_);                                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_created_(name **self_, base *made_, creel_status status_)            \
    {                                                                                                        \
        if (self_ && status_ == CREEL_OK)                                                                    \
            *self_ = CREEL_TYPED_CAST_(name *, made_);                                                       \
        return status_;                                                                                      \
    }

#define CREEL_TYPED_HANDLE_(name, base)                                                                      \
    CREEL_TYPED_POINTER_(name, base)                                                                         \
    CREEL_TYPED_FN_ void name##_destroy(name *self_)                                                         \
    {                                                                                                        \
        base##_destroy(name##_untyped(self_));                                                               \
    }

/* For a container whose create takes nothing but a type. */
#define CREEL_TYPED_CREATE_(name, base)                                                                      \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(name **self_,                      \
                                                                          const creel_type *type_)           \
    {                                                                                                        \
        base *made_ = NULL;                                                                                  \
        const creel_status status_ = base##_create(&made_, name##_checked_(self_, type_));                   \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_)                                \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_);                                                       \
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

/* `finish` is a statement that may change the new `*item_`. */
#define CREEL_TYPED_UPDATE_(name, finish)                                                                    \
    typedef creel_action (*name##_update_fn)(const name##_item *, name##_item *, void *);                    \
    struct name##_update_call_ {                                                                             \
        name##_update_fn run;                                                                                \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ creel_action name##_run_update_(const void *current_, void *next_, void *ctx_)           \
    {                                                                                                        \
        const struct name##_update_call_ *call_ = CREEL_TYPED_CAST_(struct name##_update_call_ *, ctx_);     \
        name##_item *item_ = CREEL_TYPED_CAST_(name##_item *, next_);                                        \
        const creel_action action_ =                                                                         \
            call_->run(CREEL_TYPED_CAST_(const name##_item *, current_), item_, call_->ctx);                 \
        finish;                                                                                              \
        return action_;                                                                                      \
    }

#define CREEL_TYPED_ENTRY_(name)                                                                             \
    typedef bool (*name##_entry_fn)(creel_key, const name##_item *, void *);                                 \
    struct name##_entry_call_ {                                                                              \
        name##_entry_fn run;                                                                                 \
        void *ctx;                                                                                           \
    };                                                                                                       \
    CREEL_TYPED_FN_ bool name##_run_entry_(creel_key key_, const void *value_, void *ctx_)                   \
    {                                                                                                        \
        const struct name##_entry_call_ *call_ = CREEL_TYPED_CAST_(struct name##_entry_call_ *, ctx_);       \
        return call_->run(key_, CREEL_TYPED_CAST_(const name##_item *, value_), call_->ctx);                 \
    }

/* The calls on one key of a dict or tree. */
#define CREEL_TYPED_MAP_(name, base)                                                                         \
    CREEL_TYPED_FN_ creel_status name##_get(name *self_, creel_key key_, name##_item *value_)                \
    {                                                                                                        \
        return base##_get(name##_untyped(self_), key_, value_);                                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set(name *self_, creel_key key_, name##_item value_)                 \
    {                                                                                                        \
        return base##_set(name##_untyped(self_), key_, &value_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_add(name *self_, creel_key key_, name##_item value_)                 \
    {                                                                                                        \
        return base##_add(name##_untyped(self_), key_, &value_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_pop(name *self_, creel_key key_, name##_item *value_)                \
    {                                                                                                        \
        return base##_pop(name##_untyped(self_), key_, value_);                                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_update(name *self_, creel_key key_, name##_update_fn update_,        \
                                               void *ctx_)                                                   \
    {                                                                                                        \
        struct name##_update_call_ call_ = {update_, ctx_};                                                  \
        return base##_update(name##_untyped(self_), key_, update_ ? name##_run_update_ : NULL, &call_);      \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
