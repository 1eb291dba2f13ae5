/* Tagged items, in priority and delayed queues. */
#include "queue/fixture.h"
#include "queue/internal.h"

static creel_tag put_tagged(creel_queue *queue, int item, int64_t rank)
{
    creel_tag tag;
    REQUIRE_OK(creel_queue_put_tagged(queue, &item, rank, &tag, CREEL_NOWAIT));
    return tag;
}

static void require_stale(creel_queue *queue, creel_tag tag)
{
    int item = -1;
    REQUIRE_STATUS(creel_queue_move(queue, tag, 0), CREEL_NOT_FOUND);
    REQUIRE_STATUS(creel_queue_withdraw(queue, tag, &item), CREEL_NOT_FOUND);
    REQUIRE_EQ(item, -1);
}

TEST_EACH(a_moved_item_goes_behind_its_new_equals, 2)
{
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY + _i, 0);
    creel_tag tags[6];
    for (int i = 0; i < 6; i++)
        tags[i] = put_tagged(queue, i, i / 2);
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_OK(creel_queue_move(queue, tags[0], 0));
    REQUIRE_OK(creel_queue_move(queue, tags[4], 0));
    REQUIRE_OK(creel_queue_move(queue, tags[2], 2));
    REQUIRE_OK(creel_queue_move(queue, tags[3], INT64_MIN));
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_queue_snapshot(queue, &snapshot));
    REQUIRE_PRINTS(snapshot, "[3, 1, 0, 4, 5, 2]");
    REQUIRE_YIELDS(queue, 3, 1, 0, 4, 5, 2);
    creel_queue_destroy(queue);
}

TEST(a_withdrawn_item_is_returned_or_dropped_and_counts_as_discarded)
{
    creel_queue *queue = queue_of_owned(CREEL_DELAYED, 0);
    creel_tag first, second;
    REQUIRE_OK(creel_queue_put_tagged(queue, OWNED(1), INT64_MAX, &first, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_put_tagged(queue, OWNED(2), INT64_MAX, &second, CREEL_NOWAIT));
    REQUIRE_OK(creel_queue_close(queue));
    test_call joiner, getter;
    test_park(&joiner, queue_await_join, queue);
    test_park(&getter, queue_await_item, queue);
    int *item;
    REQUIRE_OK(creel_queue_withdraw(queue, second, &item));
    REQUIRE_EQ(test_owned_take(item), 2);
    REQUIRE_OK(creel_queue_withdraw(queue, first, NULL));
    REQUIRE_EQ(test_owned_alive(), 0);
    REQUIRE_OK(test_finish(&joiner));
    REQUIRE_STATUS(test_finish(&getter), CREEL_CLOSED);
    REQUIRE(queue_stats(queue).discarded == 2 && queue_stats(queue).taken == 0);
    creel_queue_destroy(queue);
}

/* Each way of leaving is followed by a put, which takes over the item's slot. */
TEST_EACH(a_stale_tag_names_no_later_item, 5)
{
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY, 0);
    const creel_tag stale = put_tagged(queue, 2, 0);
    if (_i == 0)
        queue_take(queue);
    else if (_i == 1)
        REQUIRE_OK(creel_queue_withdraw(queue, stale, NULL));
    else if (_i == 2)
        REQUIRE_OK(creel_queue_remove_if(queue, test_is_even, NULL, NULL));
    else if (_i == 3)
        REQUIRE_OK(creel_queue_clear(queue));
    else
        creel_queue_destroy(queue), queue = queue_of_ints(CREEL_PRIORITY, 0);
    require_stale(queue, stale);
    const creel_tag fresh = put_tagged(queue, 3, 0);
    require_stale(queue, stale);
    REQUIRE_OK(creel_queue_withdraw(queue, fresh, NULL));
    creel_queue_destroy(queue);
}

TEST(a_tag_names_nothing_in_another_queue_and_a_made_up_one_names_nothing)
{
    creel_queue *ours = queue_of_ints(CREEL_PRIORITY, 0), *other = queue_of_ints(CREEL_PRIORITY, 0);
    require_stale(ours, (creel_tag){{0}});
    const creel_tag tag = put_tagged(ours, 1, 0);
    put_tagged(other, 2, 0);
    require_stale(other, tag);
    require_stale(ours, (creel_tag){{0}});
    require_stale(ours, (creel_tag){{tag.reserved[0], UINT32_MAX}});

    /* This would be the next tag of a slot that is free. */
    creel_tag next = put_tagged(ours, 3, 0);
    REQUIRE_OK(creel_queue_withdraw(ours, next, NULL));
    next.reserved[1] += UINT64_C(1) << 32;
    queue_put_range(ours, 4, 6);
    require_stale(ours, next);
    creel_queue_destroy(ours);
    creel_queue_destroy(other);
}

TEST(a_slot_is_retired_before_its_tags_repeat)
{
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY, 0);
    const creel_tag first = put_tagged(queue, 1, 0);
    queue_take(queue);
    queue->heap.tags->slots[0].generation = UINT32_MAX;
    REQUIRE_OK(creel_queue_withdraw(queue, put_tagged(queue, 2, 0), NULL));
    put_tagged(queue, 3, 0);
    require_stale(queue, first);
    creel_queue_destroy(queue);
}

TEST(a_moved_timer_wakes_a_getter_that_sleeps_for_a_later_one)
{
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    put_tagged(queue, 1, creel_now() + TEST_HOUR);
    const creel_tag tag = put_tagged(queue, 2, creel_now() + 2 * TEST_HOUR);
    test_call getter;
    test_park(&getter, queue_await_item, queue);
    const size_t wakeups = test_wakeups();
    REQUIRE_OK(creel_queue_move(queue, tag, creel_now() + 3 * TEST_HOUR));
    REQUIRE_EQ(test_wakeups(), wakeups);
    const int64_t due = creel_now() + 10 * CREEL_MILLISECOND;
    REQUIRE_OK(creel_queue_move(queue, tag, due));
    REQUIRE_OK(test_finish(&getter));
    REQUIRE(creel_now() >= due);
    require_stale(queue, tag);
    creel_queue_destroy(queue);
}

TEST(the_descriptor_follows_a_moved_timer)
{
    if (!HAS_TIMERFD) {
        test_skip("this system has no timer descriptors");
        return;
    }
    creel_queue *queue = queue_of_ints(CREEL_DELAYED, 0);
    const int fd = queue_fd(queue, CREEL_CAN_GET);
    const creel_tag tag = put_tagged(queue, 1, INT64_MAX);
    REQUIRE_OK(creel_queue_move(queue, tag, INT64_MIN));
    REQUIRE(test_is_readable(fd, 0));
    REQUIRE_OK(creel_queue_move(queue, tag, INT64_MAX));
    REQUIRE(!test_is_readable(fd, 0));
    creel_queue_destroy(queue);
}

TEST(a_failed_call_leaves_the_tag_and_the_queue_alone)
{
    creel_queue *fifo = queue_of_ints(CREEL_FIFO, 0), *queue = queue_of_ints(CREEL_PRIORITY, 1);
    creel_tag tag = put_tagged(queue, 1, 0);
    REQUIRE_INVALID(creel_queue_put_tagged(NULL, INT(2), 0, &tag, CREEL_NOWAIT));
    REQUIRE_INVALID(creel_queue_put_tagged(fifo, INT(2), 0, &tag, CREEL_NOWAIT));
    REQUIRE_INVALID(creel_queue_put_tagged(queue, NULL, 0, &tag, CREEL_NOWAIT));
    REQUIRE_INVALID(creel_queue_put_tagged(queue, INT(2), 0, NULL, CREEL_NOWAIT));
    REQUIRE_INVALID(creel_queue_move(NULL, tag, 0));
    REQUIRE_INVALID(creel_queue_move(fifo, tag, 0));
    REQUIRE_INVALID(creel_queue_withdraw(NULL, tag, NULL));
    REQUIRE_INVALID(creel_queue_withdraw(fifo, tag, NULL));
    REQUIRE_STATUS(creel_queue_put_tagged(queue, INT(2), 0, &tag, CREEL_NOWAIT), CREEL_FULL);
    REQUIRE_OK(creel_queue_close(queue));
    REQUIRE_STATUS(creel_queue_put_tagged(queue, INT(2), 0, &tag, CREEL_NOWAIT), CREEL_CLOSED);
    REQUIRE_OK(creel_queue_withdraw(queue, tag, NULL));
    creel_queue_destroy(fifo);
    creel_queue_destroy(queue);
}

TEST(a_table_that_cannot_grow_keeps_its_tags)
{
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY, 0);
    queue_put_range(queue, 1, 9);
    creel_tag tags[8] = {put_tagged(queue, 0, 0)};
    size_t count = 1;
    test_refuse_allocations(0, true);
    while (creel_queue_put_tagged(queue, INT(0), 0, &tags[count], CREEL_NOWAIT) == CREEL_OK)
        count++;
    REQUIRE(test_allow_allocations() && count == queue->heap.tags->capacity);
    while (count > 0)
        REQUIRE_OK(creel_queue_withdraw(queue, tags[--count], NULL));
    REQUIRE_YIELDS(queue, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    creel_queue_destroy(queue);
}

TEST(only_tags_take_memory_for_tags_and_it_comes_back)
{
    enum { ITEMS = 8192 };
    creel_queue *queue = queue_of_ints(CREEL_PRIORITY, 0);
    const size_t blocks = test_blocks_alive();
    queue_put_range(queue, 1, 100);
    REQUIRE_EQ(test_blocks_alive(), blocks + 1);
    const creel_tag first = put_tagged(queue, 0, 0);
    for (int i = 1; i < ITEMS; i++)
        put_tagged(queue, i, i);
    REQUIRE_EQ(test_blocks_alive(), blocks + 2);
    while (creel_queue_size(queue) > 0)
        queue_take(queue);
    REQUIRE_EQ(test_blocks_alive(), blocks + 1);
    put_tagged(queue, 0, 0);
    require_stale(queue, first);
    creel_queue_destroy(queue);
}

static struct {
    creel_queue *queue;
    size_t comparisons;
} ties;

static int compare_and_count(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    ties.comparisons++;
    REQUIRE_STATUS(creel_queue_move(ties.queue, (creel_tag){{0}}, 0), CREEL_DEADLOCK);
    return creel_type_int.compare(a, b, NULL);
}

/* The items are large, and all ranks are equal, so each step of a sift calls `compare`. */
TEST(moves_and_withdrawals_take_a_logarithmic_number_of_steps)
{
    enum { ITEMS = 1024, MOST_STEPS = 4 * 6 };
    static creel_tag tags[ITEMS];
    int item[12] = {0};
    ties.queue = queue_with(&(creel_type){.size = sizeof item},
                            (creel_queue_options){.order = CREEL_PRIORITY, .compare = compare_and_count});
    for (int i = 0; i < ITEMS; i++) {
        item[0] = item[11] = i * 37 % ITEMS;
        REQUIRE_OK(creel_queue_put_tagged(ties.queue, item, 0, &tags[item[0]], CREEL_NOWAIT));
    }
    for (int i = 0; i < ITEMS; i += 2) {
        ties.comparisons = 0;
        REQUIRE_OK(creel_queue_move(ties.queue, tags[i + 1], 0));
        REQUIRE_OK(creel_queue_withdraw(ties.queue, tags[i], item));
        REQUIRE(item[11] == i && ties.comparisons <= (size_t)2 * MOST_STEPS);
    }
    for (int i = 1; i < ITEMS; i += 2) {
        REQUIRE_OK(creel_queue_get(ties.queue, item, CREEL_NOWAIT));
        REQUIRE(item[0] == i && item[11] == i);
    }
    creel_queue_destroy(ties.queue);
}
