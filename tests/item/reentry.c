/* A locked callback that calls its own container gets DEADLOCK, whichever call it makes. */
#include "support/holder.h"
#include "support/items.h"

#define REQUIRE_DEADLOCK(call) REQUIRE_STATUS(call, CREEL_DEADLOCK)

/* Requires the call to succeed, and to have run a callback that tried every way back in. */
#define REQUIRE_GUARDED(intruder, call)                                                                      \
    do {                                                                                                     \
        (intruder).attempts = 0;                                                                             \
        REQUIRE_OK(call);                                                                                    \
        REQUIRE((intruder).attempts > 0);                                                                    \
    } while (0)

struct intruder {
    test_holder holder;
    creel_watch *watch;
    int attempts;
};

static void reenter_queue(creel_queue *queue)
{
    int item = 0;
    size_t done;
    creel_queue_stats stats;
    REQUIRE_DEADLOCK(creel_queue_put(queue, &item, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_queue_put_many(queue, &item, 1, NULL, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_queue_get(queue, &item, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_queue_get_many(queue, &item, 1, &done, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_queue_get_any(&queue, 1, &item, NULL, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_queue_peek(queue, &item));
    REQUIRE_DEADLOCK(creel_queue_task_done(queue, 1));
    REQUIRE_DEADLOCK(creel_queue_join(queue, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_queue_close(queue));
    REQUIRE_DEADLOCK(creel_queue_clear(queue));
    REQUIRE_DEADLOCK(creel_queue_remove_if(queue, test_always, NULL, NULL));
    REQUIRE_DEADLOCK(creel_queue_resize(queue, 1));
    REQUIRE_DEADLOCK(creel_queue_get_stats(queue, &stats));
    REQUIRE_DEADLOCK(creel_queue_fd(queue, CREEL_CAN_GET, &item));
    REQUIRE_EQ(creel_queue_size(queue), 0);
}

static void reenter_list(creel_list *list)
{
    int item = 0;
    creel_snapshot *snapshot;
    REQUIRE_DEADLOCK(creel_list_append(list, &item));
    REQUIRE_DEADLOCK(creel_list_append_unique(list, &item));
    REQUIRE_DEADLOCK(creel_list_extend(list, &item, 1));
    REQUIRE_DEADLOCK(creel_list_insert(list, 0, &item));
    REQUIRE_DEADLOCK(creel_list_get(list, 0, &item));
    REQUIRE_DEADLOCK(creel_list_set(list, 0, &item));
    REQUIRE_DEADLOCK(creel_list_pop(list, 0, &item));
    REQUIRE_DEADLOCK(creel_list_find(list, &item, NULL));
    REQUIRE_DEADLOCK(creel_list_remove(list, &item));
    REQUIRE_DEADLOCK(creel_list_remove_if(list, test_always, NULL, NULL));
    REQUIRE_DEADLOCK(creel_list_sort(list));
    REQUIRE_DEADLOCK(creel_list_reverse(list));
    REQUIRE_DEADLOCK(creel_list_clear(list));
    REQUIRE_DEADLOCK(creel_list_snapshot(list, &snapshot));
    REQUIRE_DEADLOCK(creel_lock_acquire(creel_list_get_lock(list), CREEL_FOREVER));
    REQUIRE_EQ(creel_list_size(list), 0);
}

static void reenter_deque(creel_deque *deque)
{
    int item = 0;
    creel_snapshot *snapshot;
    REQUIRE_DEADLOCK(creel_deque_push_back(deque, &item));
    REQUIRE_DEADLOCK(creel_deque_push_front(deque, &item));
    REQUIRE_DEADLOCK(creel_deque_pop_back(deque, &item));
    REQUIRE_DEADLOCK(creel_deque_pop_front(deque, &item));
    REQUIRE_DEADLOCK(creel_deque_get(deque, 0, &item));
    REQUIRE_DEADLOCK(creel_deque_rotate(deque, 1));
    REQUIRE_DEADLOCK(creel_deque_clear(deque));
    REQUIRE_DEADLOCK(creel_deque_snapshot(deque, &snapshot));
    REQUIRE_EQ(creel_deque_size(deque), 0);
}

static void ignore_change(const void *before, const void *after, void *ctx)
{
    (void)before;
    (void)after;
    (void)ctx;
}

static creel_action intruding_update(const void *current, void *next, void *intruder);

static void reenter_watch(creel_watch *watch)
{
    int value = 0;
    creel_subscription *subscription;
    REQUIRE_DEADLOCK(creel_watch_get(watch, &value));
    REQUIRE_DEADLOCK(creel_watch_set(watch, &value));
    REQUIRE_DEADLOCK(creel_watch_compare_set(watch, &value, &value));
    REQUIRE_DEADLOCK(creel_watch_update(watch, intruding_update, NULL));
    REQUIRE_DEADLOCK(creel_watch_wait(watch, test_always, NULL, NULL, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_watch_wait_equal(watch, &value, CREEL_FOREVER));
    REQUIRE_DEADLOCK(creel_watch_close(watch));
    REQUIRE_DEADLOCK(creel_watch_subscribe(watch, 0, NULL, &subscription));
    REQUIRE_DEADLOCK(creel_watch_listen(watch, ignore_change, NULL, NULL));
    REQUIRE_DEADLOCK(creel_watch_unlisten(watch, ignore_change, NULL));
}

static void intrude(struct intruder *intruder)
{
    intruder->attempts++;
    if (intruder->watch)
        reenter_watch(intruder->watch);
    if (intruder->holder.queue)
        reenter_queue(intruder->holder.queue);
    if (intruder->holder.list)
        reenter_list(intruder->holder.list);
    if (intruder->holder.deque)
        reenter_deque(intruder->holder.deque);
}

static bool intruding_copy(void *item, void *intruder)
{
    (void)item;
    intrude(intruder);
    return true;
}

static int intruding_compare(const void *a, const void *b, void *intruder)
{
    intrude(intruder);
    return creel_type_int.compare(a, b, NULL);
}

static bool intruding_is_even(const void *item, void *intruder)
{
    intrude(intruder);
    return test_is_even(item, NULL);
}

static creel_action intruding_update(const void *current, void *next, void *intruder)
{
    (void)current;
    (void)next;
    intrude(intruder);
    return CREEL_KEEP;
}

static creel_type intruding_type(struct intruder *intruder)
{
    return (creel_type){
        .size = sizeof(int), .copy = intruding_copy, .compare = intruding_compare, .ctx = intruder};
}

/* Leaves it holding 1, 2, 3. */
static void fill_holder(struct intruder *intruder, int kind)
{
    const creel_type type = intruding_type(intruder);
    REQUIRE_OK(holder_create(&intruder->holder, kind, &type));
    for (int item = 1; item <= 3; item++)
        REQUIRE_OK(holder_put(&intruder->holder, &item));
}

TEST_EACH(copy_and_predicates_cannot_reenter, HOLDER_KINDS)
{
    struct intruder intruder = {0};
    fill_holder(&intruder, _i);
    REQUIRE_GUARDED(intruder, holder_read(&intruder.holder, INT(0)));
    if (intruder.holder.queue)
        REQUIRE_GUARDED(intruder,
                        creel_queue_remove_if(intruder.holder.queue, intruding_is_even, &intruder, NULL));
    if (intruder.holder.list)
        REQUIRE_GUARDED(intruder,
                        creel_list_remove_if(intruder.holder.list, intruding_is_even, &intruder, NULL));
    REQUIRE_EQ(holder_size(&intruder.holder), intruder.holder.deque ? 3 : 2);
    holder_destroy(&intruder.holder);
}

TEST(queues_compare_cannot_reenter)
{
    struct intruder intruder = {0};
    const creel_queue_options options = {
        .order = CREEL_PRIORITY, .compare = intruding_compare, .ctx = &intruder};
    REQUIRE_OK(creel_queue_create(&intruder.holder.queue, &creel_type_int, &options));
    creel_queue *queue = intruder.holder.queue;
    REQUIRE_OK(creel_queue_put(queue, INT(1), CREEL_NOWAIT));
    REQUIRE_GUARDED(intruder, creel_queue_put_priority(queue, INT(2), 0, CREEL_NOWAIT));
    REQUIRE_GUARDED(intruder, creel_queue_put_many(queue, (int[]){3, 4, 5}, 3, NULL, CREEL_NOWAIT));
    REQUIRE_GUARDED(intruder, creel_queue_get(queue, NULL, CREEL_NOWAIT));
    REQUIRE_GUARDED(intruder, creel_queue_remove_if(queue, test_is_even, NULL, NULL));
    creel_queue_destroy(queue);
}

/* The list's lock is recursive, so its holder must be stopped too. */
TEST_EACH(lists_callbacks_cannot_reenter_whether_or_not_the_caller_holds_its_lock, 2)
{
    struct intruder intruder = {0};
    fill_holder(&intruder, HOLDER_LIST);
    creel_list *list = intruder.holder.list;
    if (_i)
        REQUIRE_OK(creel_lock_acquire(creel_list_get_lock(list), CREEL_FOREVER));
    creel_snapshot *snapshot;
    REQUIRE_GUARDED(intruder, creel_list_append_unique(list, INT(0)));
    REQUIRE_GUARDED(intruder, creel_list_find(list, INT(2), NULL));
    REQUIRE_GUARDED(intruder, creel_list_remove(list, INT(2)));
    REQUIRE_GUARDED(intruder, creel_list_sort(list));
    REQUIRE_GUARDED(intruder, creel_list_snapshot(list, &snapshot));
    REQUIRE_EQ(snapshot->count, 3);
    creel_snapshot_destroy(snapshot);
    REQUIRE_STATUS(creel_lock_release(creel_list_get_lock(list)), _i ? CREEL_OK : CREEL_NOT_OWNER);
    creel_list_destroy(list);
}

TEST(watchs_callbacks_cannot_reenter)
{
    struct intruder intruder = {0};
    const creel_type type = intruding_type(&intruder);
    REQUIRE_OK(creel_watch_create(&intruder.watch, &type, INT(0)));
    creel_watch *watch = intruder.watch;
    REQUIRE_GUARDED(intruder, creel_watch_get(watch, INT(0)));
    REQUIRE_GUARDED(intruder, creel_watch_set(watch, INT(1)));
    REQUIRE_GUARDED(intruder, creel_watch_compare_set(watch, INT(1), INT(2)));
    REQUIRE_GUARDED(intruder, creel_watch_update(watch, intruding_update, &intruder));
    REQUIRE_GUARDED(intruder, creel_watch_wait(watch, intruding_is_even, &intruder, NULL, CREEL_FOREVER));
    REQUIRE_GUARDED(intruder, creel_watch_wait_equal(watch, INT(2), CREEL_FOREVER));
    creel_watch_destroy(watch);
}
