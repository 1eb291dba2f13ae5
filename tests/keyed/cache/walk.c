/* for_each and remove_if. */
#include "keyed/cache/fixture.h"
#include "keyed/cache/split.h"

#include <string.h>

enum { LASTING = 1500 };

struct meetings {
    unsigned char counts[LASTING];
    size_t total;
};

static bool count_meeting(creel_key key, const void *value, void *ctx)
{
    struct meetings *meetings = ctx;
    const size_t number = (size_t)(*(const int64_t *)value);
    REQUIRE((uintptr_t)key.data % 8 == 0 && ((const char *)key.data)[key.size] == '\0');
    REQUIRE_EQ(test_key_number(key), number);
    if (number < LASTING)
        meetings->counts[number]++;
    meetings->total++;
    return true;
}

static void require_each_met_once(const struct meetings *meetings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE_EQ(meetings->counts[i], 1);
}

static bool stop_at_the_tenth(creel_key key, const void *value, void *meetings)
{
    return count_meeting(key, value, meetings) && ((struct meetings *)meetings)->total < 10;
}

TEST_POLICIES(cache_for_each_meets_every_entry_until_told_to_stop)
{
    creel_cache *cache = new_splitting_cache(POLICY, (creel_cache_options){.capacity = LASTING});
    struct meetings all = {0}, some = {0};
    REQUIRE_OK(creel_cache_for_each(cache, count_meeting, &all));
    put_numbers(cache, 0, LASTING);
    test_refuse_allocations(0, true);
    REQUIRE_OK(creel_cache_for_each(cache, count_meeting, &all));
    REQUIRE_OK(creel_cache_for_each(cache, stop_at_the_tenth, &some));
    test_allow_allocations();
    require_each_met_once(&all, LASTING);
    REQUIRE(some.total == 10 && stats_of(cache).hits == 0);
    creel_cache_destroy(cache);
}

static bool is_in_zone(creel_key key, const void *value, void *zone)
{
    (void)value;
    return strncmp(key.data, zone, strlen(zone)) == 0;
}

TEST_POLICIES(cache_remove_if_passes_over_expired_entries_and_wins_over_a_load)
{
    fixture test;
    struct caller loader;
    size_t count;
    open_gated(&test, POLICY, (creel_cache_options){.capacity = 10});
    REQUIRE(put(&test, "keep", 3) == CREEL_OK && put(&test, "keyed", 4) == CREEL_OK);
    REQUIRE_OK(put_ttl(&test, "key that expired", 5, creel_ns(1)));
    start_loader(&loader, &test);
    set_time(&test, START_TIME + 1);
    test_source_set(&test.source, 2);
    REQUIRE_OK(creel_cache_remove_if(test.cache, is_in_zone, "key", &count));
    REQUIRE(count == 1 && removed(&test, CREEL_REMOVED) == 1 && test_tally_read(&test.last_removed) == 4);
    allow_loads(&test, 2);
    require_outcomes(&loader, 1, 1);
    REQUIRE(get_or_load(&test, "key", CREEL_NOWAIT) == 2 && peek(&test, "keep") == 3);
    fixture_close(&test);
}

/* on_remove runs between a walk's steps, so it can stand for other threads at chosen moments. */
struct between_steps {
    creel_cache *cache;
    struct meetings meetings;
    size_t lasting, extra, met_at_last_call, longest_step;
    bool is_walking;
};

static bool count_and_match_some(creel_key key, const void *value, void *ctx)
{
    struct between_steps *walk = ctx;
    count_meeting(key, value, &walk->meetings);
    return test_key_number(key) < LASTING && test_key_number(key) % 4 == 0;
}

static void grow_or_shrink(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)key, (void)value;
    struct between_steps *walk = ctx;
    const size_t step = walk->meetings.total - walk->met_at_last_call;
    if (!walk->is_walking || cause != CREEL_REMOVED || step == 0)
        return;
    walk->met_at_last_call += step;
    walk->longest_step = step > walk->longest_step ? step : walk->longest_step;
    const size_t end = LASTING + test_scale(4000, 400);
    if (walk->extra++ % 2 == 0) {
        put_numbers(walk->cache, LASTING, end);
        return;
    }
    for (size_t i = LASTING; i < end; i++)
        REQUIRE_OK(creel_cache_pop(walk->cache, KEY(i), NULL));
}

TEST_EACH(cache_walk_meets_each_lasting_key_once_while_tables_grow_shrink_and_split, 4)
{
    struct between_steps walk = {.lasting = _i < 2 ? 40 : LASTING, .is_walking = true};
    walk.cache = new_splitting_cache(
        POLICY, (creel_cache_options){.capacity = SIZE_MAX, .on_remove = grow_or_shrink, .ctx = &walk});
    const size_t split_size = walk.lasting + 100; /* so that it splits during the walk */
    creel_cache_set_split_size(walk.cache, POLICY == CREEL_LRU ? split_size / 16 : split_size);
    size_t count;
    put_numbers(walk.cache, 0, walk.lasting);
    REQUIRE_OK(creel_cache_remove_if(walk.cache, count_and_match_some, &walk, &count));
    require_each_met_once(&walk.meetings, walk.lasting);
    REQUIRE(count == walk.lasting / 4 && walk.extra > 0);
    REQUIRE(_i < 2 || walk.longest_step < LASTING / 2);
    walk.is_walking = false;
    creel_cache_destroy(walk.cache);
}

static void churn_or_walk(size_t index, void *cache)
{
    for (size_t round = 0; round < test_scale(20, 2); round++) {
        struct meetings meetings = {0};
        if (index == 0) {
            put_numbers(cache, 0, 2 * LASTING);
            for (size_t i = LASTING; i < 2 * LASTING; i++)
                REQUIRE_OK(creel_cache_pop(cache, KEY(i), NULL));
        }
        REQUIRE_OK(creel_cache_for_each(cache, count_meeting, &meetings));
        require_each_met_once(&meetings, LASTING);
    }
}

TEST_POLICIES(cache_for_each_meets_each_lasting_key_once_while_another_thread_replaces_them)
{
    creel_cache *cache = new_splitting_cache(POLICY, (creel_cache_options){.capacity = SIZE_MAX});
    put_numbers(cache, 0, LASTING);
    test_run_threads(2, churn_or_walk, cache);
    creel_cache_destroy(cache);
}
