/* Batches of adds, long enough that stripes make slots, grow them and evict keys from them. */
#include "keyed/counter/stripes.h"
#include "proof/explorer/fixtures.h"

enum { KEYS = 24, MAX_BATCH = 160, MAX_ADDERS = 2 };

static struct {
    creel_counter *counter;
    unsigned char names[KEYS];
    int64_t outstanding[KEYS]; /* offered to the counter, and not yet taken out */
} world;

static creel_key key_named(size_t number)
{
    world.names[number] = (unsigned char)number;
    return creel_bytes(&world.names[number], 1);
}

static void add_batch(void *ctx)
{
    (void)ctx;
    creel_key keys[MAX_BATCH];
    const size_t count = 1 + choose(MAX_BATCH);
    const unsigned distinct = 1 + choose(KEYS);
    for (size_t i = 0; i < count; i++) {
        const size_t number = choose(distinct);
        keys[i] = key_named(number);
        world.outstanding[number]++;
    }
    size_t done;
    REQUIRE_OK(creel_counter_add_many(world.counter, keys, count, &done));
    REQUIRE_EQ(done, count);
}

static void take_out(size_t number, int64_t count)
{
    REQUIRE(count > 0 && count <= world.outstanding[number]);
    world.outstanding[number] -= count;
}

static void drain(void)
{
    creel_snapshot *drained;
    REQUIRE_OK(creel_counter_drain(world.counter, &drained));
    for (size_t i = 0; i < drained->count; i++)
        take_out(*(const unsigned char *)drained->keys[i].data, ((const int64_t *)drained->values)[i]);
    creel_snapshot_destroy(drained);
}

static void pop(size_t number)
{
    int64_t count;
    if (creel_counter_pop(world.counter, key_named(number), &count) == CREEL_OK)
        take_out(number, count);
}

SCENARIO(counter_batches_lose_no_add)
{
    REQUIRE_OK(creel_counter_create(&world.counter));
    if (one_in(2))
        force_stripes(world.counter);
    for (unsigned adders = 1 + choose(MAX_ADDERS); adders > 0; adders--)
        spawn(add_batch, NULL);
    for (unsigned takes = choose(4); takes > 0; takes--) {
        dawdle();
        if (one_in(2))
            drain();
        else
            pop(choose(4));
    }
    join_all();
    drain();
    for (size_t number = 0; number < KEYS; number++)
        REQUIRE_EQ(world.outstanding[number], 0);
    creel_counter_destroy(world.counter);
}
