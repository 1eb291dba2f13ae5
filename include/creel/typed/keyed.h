/* Part of <creel/typed.h>: dicts and caches. */
#ifndef CREEL_TYPED_KEYED_H
#define CREEL_TYPED_KEYED_H

#include <creel/cache.h>
#include <creel/dict.h>
#include <creel/typed/parts.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#define CREEL_TYPED_WALK_(name, base)                                                                        \
    CREEL_TYPED_ENTRY_(name)                                                                                 \
    CREEL_TYPED_FN_ creel_status name##_for_each(name *self_, name##_entry_fn visit_, void *ctx_)            \
    {                                                                                                        \
        struct name##_entry_call_ call_ = {visit_, ctx_};                                                    \
        return base##_for_each(name##_untyped(self_), visit_ ? name##_run_entry_ : NULL, &call_);            \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_remove_if(name *self_, name##_entry_fn match_, void *ctx_,           \
                                                  size_t *removed_)                                          \
    {                                                                                                        \
        struct name##_entry_call_ call_ = {match_, ctx_};                                                    \
        return base##_remove_if(name##_untyped(self_), match_ ? name##_run_entry_ : NULL, &call_, removed_); \
    }

#define CREEL_DEFINE_DICT(name, type) CREEL_DEFINE_DICT_WITH(name, type, NULL, NULL)
#define CREEL_DEFINE_CACHE(name, type) CREEL_DEFINE_CACHE_WITH(name, type, NULL, NULL)

#define CREEL_DEFINE_DICT_WITH(name, type, copy_fn, drop_fn)                                                 \
    CREEL_TYPED_ITEM_(name, type, copy_fn, drop_fn, NULL)                                                    \
    CREEL_TYPED_HANDLE_(name, creel_dict)                                                                    \
    CREEL_TYPED_CONTENTS_(name, creel_dict)                                                                  \
    CREEL_TYPED_SNAPSHOT_(name, creel_dict)                                                                  \
    CREEL_TYPED_WALK_(name, creel_dict)                                                                      \
    CREEL_TYPED_UPDATE_(name, (void)0)                                                                       \
    CREEL_TYPED_CREATE_(name, creel_dict)                                                                    \
    CREEL_TYPED_MAP_(name, creel_dict)                                                                       \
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
    CREEL_TYPED_WALK_(name, creel_cache)                                                                     \
    CREEL_TYPED_UPDATE_(name, (void)0)                                                                       \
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
    CREEL_TYPED_FN_ creel_status name##_add(name *self_, creel_key key_, name##_item value_)                 \
    {                                                                                                        \
        return creel_cache_add(name##_untyped(self_), key_, &value_);                                        \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_add_ttl(name *self_, creel_key key_, name##_item value_,             \
                                                creel_timeout ttl_)                                          \
    {                                                                                                        \
        return creel_cache_add_ttl(name##_untyped(self_), key_, &value_, ttl_);                              \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_update(name *self_, creel_key key_, name##_update_fn update_,        \
                                               void *ctx_)                                                   \
    {                                                                                                        \
        struct name##_update_call_ call_ = {update_, ctx_};                                                  \
        return creel_cache_update(name##_untyped(self_), key_, update_ ? name##_run_update_ : NULL, &call_); \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_update_ttl(name *self_, creel_key key_, name##_update_fn update_,    \
                                                   void *ctx_, creel_timeout ttl_)                           \
    {                                                                                                        \
        struct name##_update_call_ call_ = {update_, ctx_};                                                  \
        return creel_cache_update_ttl(name##_untyped(self_), key_, update_ ? name##_run_update_ : NULL,      \
                                      &call_, ttl_);                                                         \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_set_ttl(name *self_, creel_key key_, creel_timeout ttl_)             \
    {                                                                                                        \
        return creel_cache_set_ttl(name##_untyped(self_), key_, ttl_);                                       \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_get_ttl(name *self_, creel_key key_, int64_t *left_ns_)              \
    {                                                                                                        \
        return creel_cache_get_ttl(name##_untyped(self_), key_, left_ns_);                                   \
    }                                                                                                        \
    CREEL_TYPED_FN_ creel_status name##_expire(name *self_, size_t *removed_)                                \
    {                                                                                                        \
        return creel_cache_expire(name##_untyped(self_), removed_);                                          \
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

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
