/* How queues, lists and deques treat the items that a creel_type describes. */
#include "support/holder.h"
#include "support/items.h"

#include <stdalign.h>
#include <string.h>

static test_holder holder_of(int kind, const creel_type *type)
{
    test_holder holder;
    REQUIRE_OK(holder_create(&holder, kind, type));
    return holder;
}

static void require_refused(const creel_type *type, creel_status expected)
{
    for (int kind = 0; kind < HOLDER_KINDS; kind++) {
        test_holder holder;
        REQUIRE_STATUS(holder_create(&holder, kind, type), expected);
        REQUIRE(!holder.queue && !holder.list && !holder.deque);
    }
    creel_watch *watch = NULL;
    REQUIRE_STATUS(creel_watch_create(&watch, type, INT(0)), expected);
    REQUIRE(!watch);
}

TEST(bad_types_are_refused)
{
    require_refused(NULL, CREEL_INVALID);
    require_refused(&(creel_type){.size = 0}, CREEL_INVALID);
    require_refused(&(creel_type){.size = 1, .reserved[0] = INT(0)}, CREEL_INVALID);
    require_refused(&(creel_type){.size = 1, .reserved[1] = INT(0)}, CREEL_INVALID);
    require_refused(&(creel_type){.size = CREEL_ITEM_MAX + 1}, CREEL_TOO_BIG);
    require_refused(&(creel_type){.size = SIZE_MAX}, CREEL_TOO_BIG);
}

static void pass_items_of_size(int kind, size_t size)
{
    enum { COUNT = 20 };
    const test_holder holder = holder_of(kind, &(creel_type){.size = size});
    unsigned char item[CREEL_ITEM_MAX + 1];
    unsigned char expected[CREEL_ITEM_MAX + 1] = {0};
    for (int i = 1; i <= COUNT; i++)
        REQUIRE_OK(holder_put(&holder, memset(item, i, sizeof item)));
    for (int i = 1; i <= COUNT; i++) {
        REQUIRE_OK(holder_take(&holder, memset(item, 0, sizeof item)));
        memset(expected, kind == CREEL_LIFO || kind == HOLDER_LIST ? COUNT + 1 - i : i, size);
        REQUIRE_EQ(memcmp(item, expected, size + 1), 0);
    }
    holder_destroy(&holder);
}

TEST_EACH(items_of_any_size_survive_whole, HOLDER_KINDS)
{
    static const size_t sizes[] = {
        1, 2, 3, 4, 7, 8, 12, 16, 17, 24, 32, 100, CREEL_ITEM_MAX - 1, CREEL_ITEM_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        pass_items_of_size(_i, sizes[i]);
}

static void count_aligned_drop(void *item, void *drops)
{
    REQUIRE_EQ((uintptr_t)item % alignof(max_align_t), 0);
    ++*(int *)drops;
}

TEST_EACH(callbacks_get_aligned_items_and_the_type_as_it_was_at_create, HOLDER_KINDS)
{
    int drops = 0;
    creel_type type = {.size = sizeof(max_align_t), .drop = count_aligned_drop, .ctx = &drops};
    const test_holder holder = holder_of(_i, &type);
    memset(&type, 0, sizeof type);
    const max_align_t item = {0};
    for (int i = 0; i < 5; i++)
        REQUIRE_OK(holder_put(&holder, &item));
    REQUIRE_OK(holder_take(&holder, NULL));
    REQUIRE_EQ(drops, 1);
    holder_destroy(&holder);
    REQUIRE_EQ(drops, 5);
}

static creel_status snapshot_status(const test_holder *holder)
{
    creel_snapshot *snapshot = NULL;
    const creel_status status = holder->list ? creel_list_snapshot(holder->list, &snapshot)
                                             : creel_deque_snapshot(holder->deque, &snapshot);
    creel_snapshot_destroy(snapshot);
    return status;
}

TEST_EACH(type_without_copy_moves_but_cannot_be_read_in_place, HOLDER_KINDS)
{
    const test_holder holder =
        holder_of(_i, &(creel_type){.size = sizeof(int *), .drop = test_type_owned.drop});
    REQUIRE_OK(holder_put(&holder, OWNED(7)));
    int *item = NULL;
    REQUIRE_INVALID(holder_read(&holder, &item));
    if (!holder.queue)
        REQUIRE_INVALID(snapshot_status(&holder));
    REQUIRE(item == NULL);
    REQUIRE_OK(holder_take(&holder, &item));
    REQUIRE_EQ(test_owned_take(item), 7);
    holder_destroy(&holder);
}

static bool copy_while_allowed(void *item, void *allowance)
{
    return (*(int *)allowance)-- > 0 && test_type_owned.copy(item, NULL);
}

TEST_EACH(failed_copy_is_no_memory_and_changes_nothing, HOLDER_KINDS)
{
    int allowance = 0;
    const test_holder holder = holder_of(_i, &(creel_type){.size = sizeof(int *),
                                                           .copy = copy_while_allowed,
                                                           .drop = test_type_owned.drop,
                                                           .ctx = &allowance});
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(holder_put(&holder, OWNED(i)));
    int *item = NULL;
    REQUIRE_STATUS(holder_read(&holder, &item), CREEL_NO_MEMORY);
    REQUIRE(item == NULL);
    allowance = 2;
    if (!holder.queue)
        REQUIRE_STATUS(snapshot_status(&holder), CREEL_NO_MEMORY);
    REQUIRE_EQ(holder_size(&holder), 3);
    REQUIRE_EQ(test_owned_alive(), 3);
    holder_destroy(&holder);
}

struct refill {
    test_holder holder;
    int drops;
};

static creel_status put_a_zero(void *holder)
{
    return holder_put(holder, INT(0));
}

/* Another thread's put could not finish if a lock were held. */
static void replace_with_zeros(void *item, void *ctx)
{
    struct refill *refill = ctx;
    if (*(int *)item == 0)
        return;
    refill->drops++;
    REQUIRE_OK(put_a_zero(&refill->holder));
    REQUIRE_OK(test_elsewhere(put_a_zero, &refill->holder));
}

static bool is_nonzero(const void *item, void *ctx)
{
    (void)ctx;
    return *(const int *)item != 0;
}

/* Discards one item in each way that the holder has, and returns how many ways those are. */
static int discard_in_every_way(const test_holder *holder)
{
    REQUIRE_OK(holder_put(holder, INT(1)));
    REQUIRE_OK(holder_take(holder, NULL));
    REQUIRE_OK(holder_put(holder, INT(1)));
    REQUIRE_OK(holder_clear(holder));
    if (holder->deque)
        return 2;
    REQUIRE_OK(holder_put(holder, INT(1)));
    if (holder->queue) {
        REQUIRE_OK(creel_queue_remove_if(holder->queue, is_nonzero, NULL, NULL));
        return 3;
    }
    REQUIRE_OK(creel_list_remove_if(holder->list, is_nonzero, NULL, NULL));
    REQUIRE_OK(holder_put(holder, INT(1)));
    REQUIRE_OK(creel_list_remove(holder->list, INT(1)));
    REQUIRE_OK(holder_put(holder, INT(1)));
    REQUIRE_OK(creel_list_set(holder->list, -1, INT(0)));
    return 5;
}

TEST_EACH(drop_runs_with_no_lock_held, HOLDER_KINDS)
{
    struct refill refill = {0};
    refill.holder =
        holder_of(_i, &(creel_type){.size = sizeof(int), .drop = replace_with_zeros, .ctx = &refill});
    const int ways = discard_in_every_way(&refill.holder);
    REQUIRE_EQ(refill.drops, ways);
    holder_destroy(&refill.holder);
}

TEST_EACH(drop_of_a_displaced_item_runs_with_no_lock_held, 3)
{
    struct refill refill = {0};
    const creel_type type = {.size = sizeof(int), .drop = replace_with_zeros, .ctx = &refill};
    const creel_queue_options options = {.order = (creel_order)_i, .capacity = 1, .drop_oldest = true};
    REQUIRE_OK(_i <= CREEL_LIFO ? creel_queue_create(&refill.holder.queue, &type, &options)
                                : creel_deque_create(&refill.holder.deque, &type, 1));
    REQUIRE_OK(holder_put(&refill.holder, INT(1)));
    REQUIRE_OK(holder_put(&refill.holder, INT(0)));
    REQUIRE_EQ(refill.drops, 1);
    holder_destroy(&refill.holder);
}

static void drop_at_a_cancellation_point(void *item, void *drops)
{
    (void)item;
    pthread_testcancel();
    ++*(int *)drops;
}

struct doomed {
    test_holder holder;
    int ways;
};

static void *discard_with_cancellation_pending(void *ctx)
{
    struct doomed *doomed = ctx;
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    doomed->ways = discard_in_every_way(&doomed->holder);
    REQUIRE_OK(holder_put(&doomed->holder, INT(1)));
    doomed->ways += (int)holder_size(&doomed->holder);
    holder_destroy(&doomed->holder);
    pthread_testcancel();
    return NULL;
}

TEST_EACH(cancellation_is_deferred_during_drop, HOLDER_KINDS)
{
    int drops = 0;
    struct doomed doomed = {
        .holder = holder_of(
            _i, &(creel_type){.size = sizeof(int), .drop = drop_at_a_cancellation_point, .ctx = &drops})};
    REQUIRE(test_join(test_spawn(discard_with_cancellation_pending, &doomed)) == PTHREAD_CANCELED);
    REQUIRE(doomed.ways > 0);
    REQUIRE_EQ(drops, doomed.ways);
}
