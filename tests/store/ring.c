#include "store/ring.h"
#include "support/harness.h"

struct item {
    int64_t number, padding;
};

/* Every length and every place in the array, with positions about to wrap round size_t. */
TEST_EACH(ring_inserts_and_removes_at_every_index_however_it_lies, 8)
{
    for (int count = 0; count <= 17; count++) {
        for (int index = 0; index <= count; index++) {
            creel_ring ring = creel_ring_empty(sizeof(struct item));
            REQUIRE(creel_ring_reserve(&ring, (size_t)count));
            ring.head = SIZE_MAX - (size_t)_i;
            for (int i = 0; i < count; i++)
                creel_ring_append(&ring, &(struct item){.number = i + (i >= index)}, 1);
            REQUIRE(creel_ring_reserve(&ring, 1));
            creel_ring_insert(&ring, (size_t)index, &(struct item){.number = index});
            for (int i = 0; i <= count; i++)
                REQUIRE_EQ(((struct item *)creel_ring_at(&ring, (size_t)i))->number, i);

            struct item removed = {.number = -1};
            const int gap = count - index;
            creel_ring_remove(&ring, (size_t)gap, &removed);
            REQUIRE_EQ(removed.number, gap);
            for (int i = 0; i < count; i++)
                REQUIRE_EQ(((struct item *)creel_ring_at(&ring, (size_t)i))->number, i + (i >= gap));
            creel_free(ring.slots);
        }
    }
}

TEST(ring_does_not_shrink_and_grow_by_turns)
{
    creel_ring ring = creel_ring_empty(CREEL_ITEM_MAX);
    REQUIRE(creel_ring_reserve(&ring, 256));
    size_t shrinks = 0;
    for (ring.count = 256; ring.count > 0; ring.count--) {
        const size_t before = ring.capacity;
        creel_ring_trim(&ring);
        shrinks += ring.capacity < before;
        REQUIRE(ring.capacity == before ||
                (ring.count <= ring.capacity / 2 && ring.count >= ring.shrink_below));
    }
    REQUIRE_EQ(shrinks, 2);
    creel_free(ring.slots);
}
