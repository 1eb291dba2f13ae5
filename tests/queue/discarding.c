/* What removing items costs in memory, locking and stack, in queues and in the list and deque alike. */
#include "queue/fixture.h"
#include "support/holder.h"

static size_t drops;

static void count_drop(void *item, void *ctx)
{
    (void)item;
    (void)ctx;
    drops++;
}

static const creel_type counted_int = {.size = sizeof(int), .drop = count_drop};

static void fill_holder(test_holder *holder, int kind, const creel_type *type, int count)
{
    REQUIRE_OK(holder_create(holder, kind, type));
    for (int i = 0; i < count; i++)
        REQUIRE_OK(holder_put(holder, &i));
}

static bool is_below(const void *item, void *bound)
{
    return *(const int *)item < *(const int *)bound;
}

static creel_status remove_below(const test_holder *holder, int bound, size_t *removed)
{
    return holder->queue ? creel_queue_remove_if(holder->queue, is_below, &bound, removed)
                         : creel_list_remove_if(holder->list, is_below, &bound, removed);
}

TEST_EACH(remove_if_takes_memory_only_for_its_matches, HOLDER_DEQUE)
{
    test_holder holder;
    fill_holder(&holder, _i, &counted_int, 5000);
    size_t removed = 9;
    test_refuse_allocations(0, true);
    REQUIRE_OK(remove_below(&holder, 0, &removed));
    REQUIRE_EQ(removed, 0);
    REQUIRE_OK(remove_below(&holder, 1, &removed));
    REQUIRE_EQ(removed, 1);
    REQUIRE(!test_allow_allocations());

    test_refuse_allocations_over(2048);
    REQUIRE_OK(remove_below(&holder, 101, &removed));
    REQUIRE_EQ(removed, 100);
    REQUIRE_STATUS(remove_below(&holder, 4000, &removed), CREEL_NO_MEMORY);
    test_allow_allocations();
    REQUIRE_EQ(removed, 100);
    REQUIRE_EQ(drops, 101);
    REQUIRE_EQ(holder_size(&holder), 5000 - 101);
    holder_destroy(&holder);
}

TEST_EACH(failed_shrink_is_not_tried_again_at_every_step, HOLDER_KINDS)
{
    test_holder holder;
    fill_holder(&holder, _i, &(creel_type){.size = 512}, 0);
    for (int i = 0; i < 4096; i++)
        REQUIRE_OK(holder_put(&holder, (char[512]){0}));
    test_refuse_allocations(0, true);
    while (holder_take(&holder, NULL) == CREEL_OK)
        continue;
    REQUIRE(test_allow_allocations());
    REQUIRE(test_refusals() <= 12);
    holder_destroy(&holder);
}

static struct {
    test_holder holder;
    uintptr_t top, bottom;
} nesting;

static void take_the_next_too(void *item, void *ctx)
{
    (void)item;
    (void)ctx;
    nesting.bottom = (uintptr_t)__builtin_frame_address(0);
    if (!nesting.top)
        nesting.top = nesting.bottom;
    holder_take(&nesting.holder, NULL);
}

TEST_EACH(stack_for_nested_drops_follows_the_size_of_the_item, HOLDER_KINDS)
{
    enum { DEPTH = 50 };
    fill_holder(&nesting.holder, _i, &(creel_type){.size = sizeof(int), .drop = take_the_next_too},
                DEPTH + 1);
    REQUIRE_OK(holder_take(&nesting.holder, NULL));
    REQUIRE_EQ(holder_size(&nesting.holder), 0);
    REQUIRE((nesting.top - nesting.bottom) / DEPTH < CREEL_ITEM_MAX / 2);
    holder_destroy(&nesting.holder);
}

static bool destroy_own_container(void *item, void *holder)
{
    (void)item;
    holder_destroy(holder);
    return true;
}

TEST_EACH(destroy_from_a_locked_callback_does_nothing, HOLDER_KINDS)
{
    test_holder holder;
    fill_holder(&holder, _i,
                &(creel_type){.size = sizeof(int), .copy = destroy_own_container, .ctx = &holder}, 1);
    REQUIRE_OK(holder_read(&holder, INT(0)));
    REQUIRE_EQ(holder_size(&holder), 1);
    holder_destroy(&holder);
}

static struct {
    creel_queue *queue;
    uint64_t last_put;
    size_t steps;
} displacing;

/* Drops run between the steps of a batch, and each step moves the count of puts. */
static void count_steps(void *item, void *ctx)
{
    (void)item;
    (void)ctx;
    const uint64_t put = queue_stats(displacing.queue).put;
    displacing.steps += put != displacing.last_put;
    displacing.last_put = put;
}

TEST_EACH(batch_into_a_full_drop_oldest_queue_locks_once_for_many_items, DROPPING_ORDERS)
{
    int items[1000];
    for (int i = 0; i < 1000; i++)
        items[i] = i;
    displacing.queue =
        queue_with(&(creel_type){.size = sizeof(int), .drop = count_steps},
                   (creel_queue_options){.order = (creel_order)_i, .capacity = 100, .drop_oldest = true});
    REQUIRE_OK(creel_queue_put_many(displacing.queue, items, COUNT_OF(items), NULL, CREEL_NOWAIT));
    REQUIRE(displacing.steps <= 20);
    REQUIRE_EQ(queue_stats(displacing.queue).discarded, 900);
    for (int i = 0; i < 100; i++)
        REQUIRE_EQ(queue_take(displacing.queue), _i == CREEL_FIFO ? 900 + i : 999 - i);
    creel_queue_destroy(displacing.queue);
}
