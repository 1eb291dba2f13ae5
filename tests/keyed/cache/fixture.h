/* A cache of owned values, with a clock that tests set and a record of what it removed. */
#ifndef TESTS_CACHE_FIXTURE_H
#define TESTS_CACHE_FIXTURE_H

#include "support/keyed.h"

/* Runs once under each policy, which POLICY names. */
#define TEST_POLICIES(name) TEST_EACH(name, 2)
#define POLICY ((creel_policy)(_i % 2))

enum { MISS = -CREEL_NOT_FOUND, START_TIME = 100, CAUSES = CREEL_REMOVED + 1 };

typedef struct fixture {
    creel_cache *cache;
    _Atomic int64_t time;
    test_tally clock_reads, removed[CAUSES], last_removed;
    test_source source;
    test_source reloads; /* for the pool */
} fixture;

/* Fills in `now`, `on_remove` and `ctx`. */
void fixture_open(fixture *test, creel_policy policy, creel_cache_options options);
void fixture_close(fixture *test);
void set_time(fixture *test, int64_t time);
size_t weigh_by_value(creel_key key, const void *value, void *ctx);

/* These free a value that the cache refuses. */
creel_status put(fixture *test, const char *key, int value);
creel_status put_ttl(fixture *test, const char *key, int value, creel_timeout ttl);
/* These give the value, or the negated status. */
int get(fixture *test, const char *key);
int peek(fixture *test, const char *key);
int get_or_load(fixture *test, const char *key, creel_timeout timeout);

creel_status load_from_source(creel_key key, void *value, creel_load *load, void *test);
creel_cache_stats stats_of(creel_cache *cache);
creel_snapshot *snapshot_of(creel_cache *cache);
int removed(fixture *test, creel_cause cause);

/* A thread that asks for "key" with get_or_load. */
struct caller {
    test_call call;
    fixture *test;
    creel_timeout timeout;
    int outcome;
};

/* Loads are then held at the source's gate, so a test decides what happens while one is running. */
void open_gated(fixture *test, creel_policy policy, creel_cache_options options);
void allow_loads(fixture *test, int count);
/* Returns once the caller is inside its loader. */
void start_loader(struct caller *caller, fixture *test);
void park_waiters(struct caller *callers, size_t count, fixture *test);
void require_outcomes(struct caller *callers, size_t count, int outcome);

creel_status load_seven(creel_key key, void *value, creel_load *load, void *ctx);
int load_with(creel_cache *cache, creel_key key, creel_load_fn load, void *ctx);

/* Update functions. `store_value` stores the int that `ctx` points to. */
creel_action store_value(const void *current, void *next, void *ctx);
creel_action remove_value(const void *current, void *next, void *ctx);
bool is_any_entry(creel_key key, const void *value, void *ctx);

/* A cache of int64_t that splits as soon as it can. */
creel_cache *new_splitting_cache(creel_policy policy, creel_cache_options options);
/* Puts the keys from `first` up to `end`, each with its number as its value. */
void put_numbers(creel_cache *cache, size_t first, size_t end);

#endif
