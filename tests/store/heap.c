#include "store/heap.h"
#include "support/items.h"

enum { TICKETS = 300 };

static size_t places[TICKETS];

static void note_place(const void *item, size_t index)
{
    places[*(const int *)item] = index;
}

static bool is_odd(const void *item, void *ctx)
{
    (void)ctx;
    return *(const int *)item % 2 != 0;
}

/* Tickets are pushed in order, so among equal ranks the lower must come out first. */
static void require_order(creel_heap *heap, const int64_t *ranks, size_t count)
{
    REQUIRE_EQ(heap->count, count);
    for (int last = -1, ticket; heap->count > 0; last = ticket) {
        creel_heap_remove(heap, 0, &ticket);
        REQUIRE(last < 0 || ranks[last] < ranks[ticket] || (ranks[last] == ranks[ticket] && last < ticket));
    }
    creel_heap_free(heap);
}

static void fill(creel_heap *heap, int64_t *ranks, uint64_t seed)
{
    static const int64_t choices[] = {INT64_MIN, INT64_MIN + 1, -1, 0, 1, 2, INT64_MAX - 1, INT64_MAX};
    for (int ticket = 0; ticket < TICKETS; ticket++) {
        ranks[ticket] = choices[test_random(&seed, COUNT_OF(choices))];
        REQUIRE(creel_heap_reserve(heap, 1));
        creel_heap_push(heap, ranks[ticket], &ticket);
    }
}

TEST_EACH(heap_orders_by_rank_and_then_arrival_after_a_filter, 4)
{
    int64_t ranks[TICKETS];
    creel_heap heap = {.item_size = sizeof(int)};
    fill(&heap, ranks, (uint64_t)_i + 1);
    REQUIRE_EQ(creel_heap_filter(&heap, is_odd, NULL, NULL), TICKETS / 2);
    require_order(&heap, ranks, TICKETS / 2);
}

TEST_EACH(heap_tells_its_owner_where_to_remove_an_item, 4)
{
    int64_t ranks[TICKETS];
    creel_heap heap = {.item_size = sizeof(int), .moved = note_place};
    fill(&heap, ranks, (uint64_t)_i + 1);
    for (int ticket = 0, removed; ticket < TICKETS; ticket += 3) {
        creel_heap_remove(&heap, places[ticket], &removed);
        REQUIRE_EQ(removed, ticket);
    }
    require_order(&heap, ranks, TICKETS - TICKETS / 3);
}
