/* An adaptive cache of several shards, in the races that a random history seldom reaches. */
#include "keyed/cache/split.h"
#include "keyed/invariants.h"
#include "proof/explorer/fixtures.h"
#include "proof/explorer/model.h"

enum { ENTRIES = 6 };

static creel_cache *cache;
static int64_t ticks;
static unsigned evictions;

static int64_t read_ticks(void *ctx)
{
    (void)ctx;
    return ticks;
}

static void count_eviction(creel_key key, const void *value, creel_cause cause, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    evictions += cause == CREEL_EVICTED;
}

static size_t weigh_by_value(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)ctx;
    return (size_t)(*(const int64_t *)value);
}

/* It is full of entries that weigh 1, and the first `brief` of them have expired. */
static void open_full_cache(bool is_weighted, unsigned brief, unsigned split_size)
{
    const creel_cache_options options = {.capacity = ENTRIES,
                                         .policy = CREEL_ADAPTIVE,
                                         .weigh = is_weighted ? weigh_by_value : NULL,
                                         .on_remove = count_eviction,
                                         .now = read_ticks};
    ticks = evictions = 0;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &options));
    creel_cache_set_split_size(cache, split_size);
    for (unsigned i = 0; i < ENTRIES; i++)
        REQUIRE_OK(creel_cache_put_ttl(cache, key_of(i), &(int64_t){1}, creel_ns(i < brief ? 1 : 100)));
    ticks = 1;
}

static void put_new_key(void *number)
{
    REQUIRE_OK(creel_cache_put(cache, key_of(*(const unsigned *)number), &(int64_t){1}));
}

static void release_expired(void *ctx)
{
    (void)ctx;
    if (one_in(2))
        REQUIRE_OK(creel_cache_expire(cache, NULL));
    else
        creel_cache_get(cache, key_of(choose(ENTRIES)), NULL);
}

SCENARIO(cache_evicts_nothing_live_while_an_entry_has_expired)
{
    static unsigned new_keys[] = {ENTRIES, ENTRIES + 1};
    const unsigned brief = 1 + choose(2);
    open_full_cache(one_in(2), brief, 1 + choose(ENTRIES));
    spawn(release_expired, NULL);
    for (unsigned i = 0; i < brief; i++)
        spawn(put_new_key, &new_keys[i]);
    join_all();
    REQUIRE(evictions == 0 && creel_cache_size(cache) == ENTRIES);
    require_sound_cache(cache);
    creel_cache_destroy(cache);
}

static creel_action add_two(const void *current, void *next, void *ctx)
{
    (void)ctx;
    *(int64_t *)next = 2 + (current != NULL ? *(const int64_t *)current : 0);
    return CREEL_STORE;
}

static void update_first_key(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_cache_update(cache, key_of(0), add_two, NULL));
}

/* The pop comes before the update or after it, so it gets 1 and leaves 2, or gets 3 and leaves nothing. */
SCENARIO(cache_update_is_one_step_though_it_needs_other_shards)
{
    int64_t popped, left = 0;
    open_full_cache(true, 0, 1 + choose(ENTRIES));
    spawn(update_first_key, NULL);
    dawdle();
    REQUIRE_OK(creel_cache_pop(cache, key_of(0), &popped));
    join_all();
    creel_cache_peek(cache, key_of(0), &left);
    REQUIRE_EQ(popped + left, 3);
    require_sound_cache(cache);
    creel_cache_destroy(cache);
}

static void grow_and_shrink(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_cache_resize(cache, 100));
    for (unsigned i = ENTRIES; i < 3 * ENTRIES; i++)
        put_new_key(&i);
    for (unsigned i = ENTRIES; i < 3 * ENTRIES; i++)
        REQUIRE_OK(creel_cache_pop(cache, key_of(i), NULL));
}

static bool count_meeting(creel_key key, const void *value, void *meetings)
{
    (void)value;
    ((unsigned *)meetings)[key_number(key)]++;
    return true;
}

SCENARIO(cache_walk_races_a_split)
{
    unsigned meetings[3 * ENTRIES] = {0};
    open_full_cache(false, 0, ENTRIES + choose(4));
    spawn(grow_and_shrink, NULL);
    dawdle();
    REQUIRE_OK(creel_cache_for_each(cache, count_meeting, meetings));
    for (unsigned i = 0; i < COUNT_OF(meetings); i++)
        REQUIRE(meetings[i] == 1 || (i >= ENTRIES && meetings[i] == 0));
    join_all();
    require_sound_cache(cache);
    creel_cache_destroy(cache);
}
