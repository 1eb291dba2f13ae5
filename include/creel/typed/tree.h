/* Part of <creel/typed.h>: trees. */
#ifndef CREEL_TYPED_TREE_H
#define CREEL_TYPED_TREE_H

#include <creel/tree.h>
#include <creel/typed/parts.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#define CREEL_DEFINE_TREE(name, type) CREEL_DEFINE_TREE_WITH(name, type, NULL, NULL)

#define CREEL_DEFINE_TREE_WITH(name, type, copy_fn, drop_fn)                                                 \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, NULL)                                                    \
    CREEL_TYPED_HANDLE_(name, creel_tree)                                                                    \
    CREEL_TYPED_CONTENTS_(name, creel_tree)                                                                  \
    CREEL_TYPED_ENTRY_(name)                                                                                 \
    CREEL_TYPED_UPDATE_(name, (void)0)                                                                       \
    CREEL_TYPED_MAP_(name, creel_tree)                                                                       \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create_with_type(                                   \
        name **self_, const creel_type *type_, const creel_tree_options *options_)                           \
    {                                                                                                        \
        creel_tree *made_ = NULL;                                                                            \
        const creel_status status_ = creel_tree_create(&made_, name##_checked_(self_, type_), options_);     \
        return name##_created_(self_, made_, status_);                                                       \
    }                                                                                                        \
    CREEL_MUST_CHECK CREEL_TYPED_FN_ creel_status name##_create(name **self_,                                \
                                                                const creel_tree_options *options_)          \
    {                                                                                                        \
        const creel_type type_ = name##_type_();                                                             \
        return name##_create_with_type(self_, &type_, options_);                                             \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_snapshot(name *self_, const creel_range *range_,                     \
                                                 creel_snapshot **snapshot_)                                 \
    {                                                                                                        \
        return creel_tree_snapshot(name##_untyped(self_), range_, snapshot_);                                \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_drain(name *self_, const creel_range *range_,                        \
                                              creel_snapshot **snapshot_)                                    \
    {                                                                                                        \
        return creel_tree_drain(name##_untyped(self_), range_, snapshot_);                                   \
    }                                                                                                        \
    CREEL_TYPED_FN_ const name##_item *name##_snapshot_values(const creel_snapshot *snapshot_)               \
    {                                                                                                        \
        return snapshot_ ? CREEL_TYPED_CAST_(const name##_item *, snapshot_->values) : NULL;                 \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_for_each(name *self_, const creel_range *range_,                     \
                                                 name##_entry_fn visit_, void *ctx_)                         \
    {                                                                                                        \
        struct name##_entry_call_ call_ = {visit_, ctx_};                                                    \
        return creel_tree_for_each(name##_untyped(self_), range_, visit_ ? name##_run_entry_ : NULL,         \
                                   &call_);                                                                  \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_remove_if(name *self_, const creel_range *range_,                    \
                                                  name##_entry_fn match_, void *ctx_, size_t *removed_)      \
    {                                                                                                        \
        struct name##_entry_call_ call_ = {match_, ctx_};                                                    \
        return creel_tree_remove_if(name##_untyped(self_), range_, match_ ? name##_run_entry_ : NULL,        \
                                    &call_, removed_);                                                       \
    }                                                                                                        \
    CREEL_TYPED_END_(name)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
