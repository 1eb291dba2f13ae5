#include "resource.h"

#include "proof/explorer/fixtures.h"

/* Sooner than await_settled gives up on a timer. */
#define ITEM_DELAY (200 * CREEL_MILLISECOND)

bool items_may_be_delayed;

static creel_queue *queues[2];
static creel_order order;
static creel_semaphore *semaphore;
static creel_event *event;
static creel_list *list;
static creel_lock *lock;
static creel_cond *cond;

static creel_status borrow(const resource *lender, creel_timeout timeout)
{
    const creel_status status = lender->take(timeout);
    if (status == CREEL_OK) {
        yield();
        lender->supply();
    }
    return status;
}

/* Queues. Their items are plain numbers, so that a cancelled thread leaks nothing. */

static void create_queues(size_t capacity)
{
    order = choose_order();
    const creel_queue_options options = {.order = order, .capacity = capacity};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        REQUIRE_OK(creel_queue_create(&queues[i], &creel_type_int64, &options));
}

static void create_empty_queues(void)
{
    create_queues(one_in(2) ? 0 : 64);
}

static void destroy_queues(void)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        creel_queue_destroy(queues[i]);
}

static void close_queues(void)
{
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        REQUIRE_OK(creel_queue_close(queues[i]));
}

static void put_into(creel_queue *queue)
{
    const int64_t value = 1;
    const creel_status status =
        order == CREEL_DELAYED && items_may_be_delayed && one_in(2)
            ? creel_queue_put_delayed(queue, &value, creel_ns(ITEM_DELAY), CREEL_NOWAIT)
            : creel_queue_put(queue, &value, CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_CLOSED);
}

static creel_status get_from_either(creel_timeout timeout)
{
    const unsigned first = choose(2);
    creel_queue *const both[] = {queues[first], queues[1 - first]};
    return creel_queue_get_any(both, COUNT_OF(both), &(int64_t){0}, &(size_t){0}, timeout);
}

static creel_status get_item(creel_timeout timeout)
{
    if (one_in(6))
        return get_from_either(timeout);
    if (one_in(4))
        return creel_queue_get_many(queues[0], &(int64_t){0}, 1, &(size_t){0}, timeout);
    return creel_queue_get(queues[0], &(int64_t){0}, timeout);
}

static void put_item(void)
{
    put_into(queues[0]);
}

static void put_into_either(void)
{
    put_into(queues[choose(2)]);
}

static creel_status borrow_item(creel_timeout timeout)
{
    return borrow(&queue_items, timeout);
}

static creel_status borrow_from_either(creel_timeout timeout)
{
    return borrow(&queue_items_by_get_any, timeout);
}

static bool has_item(const actor *frozen)
{
    (void)frozen;
    return creel_queue_size(queues[0]) + creel_queue_size(queues[1]) > 0;
}

const resource queue_items = {create_empty_queues, destroy_queues, get_item,    put_item,
                              borrow_item,         has_item,       close_queues};
const resource queue_items_by_get_any = {create_empty_queues, destroy_queues,     get_from_either,
                                         put_into_either,     borrow_from_either, has_item,
                                         close_queues};

static void create_full_queue(void)
{
    const size_t capacity = 1 + choose(4);
    create_queues(capacity);
    for (size_t i = 0; i < capacity; i++)
        REQUIRE_OK(creel_queue_put(queues[0], &(int64_t){1}, CREEL_NOWAIT));
}

static creel_status fill_slot(creel_timeout timeout)
{
    if (one_in(4))
        return creel_queue_put_many(queues[0], &(int64_t){1}, 1, &(size_t){0}, timeout);
    return creel_queue_put(queues[0], &(int64_t){1}, timeout);
}

/* An empty queue has room already. */
static void free_slot(void)
{
    const creel_status status = creel_queue_get(queues[0], NULL, CREEL_NOWAIT);
    REQUIRE(status == CREEL_OK || status == CREEL_EMPTY || status == CREEL_CLOSED);
}

static creel_status borrow_slot(creel_timeout timeout)
{
    return borrow(&queue_room, timeout);
}

static bool has_room(const actor *frozen)
{
    (void)frozen;
    creel_queue_stats stats;
    REQUIRE_OK(creel_queue_get_stats(queues[0], &stats));
    return stats.size < stats.capacity;
}

const resource queue_room = {create_full_queue, destroy_queues, fill_slot,   free_slot,
                             borrow_slot,       has_room,       close_queues};

/* A semaphore hands its permits to the waiters, so a frozen waiter may have taken one in its sleep. */

static void create_semaphore(void)
{
    REQUIRE_OK(creel_semaphore_create(&semaphore, 0, 0));
}

static void destroy_semaphore(void)
{
    creel_semaphore_destroy(semaphore);
}

static creel_status acquire_permit(creel_timeout timeout)
{
    return creel_semaphore_acquire(semaphore, 1, timeout);
}

static void release_permit(void)
{
    REQUIRE_OK(creel_semaphore_release(semaphore, 1));
}

static creel_status borrow_permit(creel_timeout timeout)
{
    return borrow(&semaphore_permits, timeout);
}

static bool has_permit(const actor *frozen)
{
    (void)frozen;
    return creel_semaphore_available(semaphore) > 0;
}

static void close_semaphore(void)
{
    creel_semaphore_close(semaphore);
}

const resource semaphore_permits = {create_semaphore, destroy_semaphore, acquire_permit, release_permit,
                                    borrow_permit,    has_permit,        close_semaphore};

/* An event, which taking does not use up. */

static void create_event(void)
{
    REQUIRE_OK(creel_event_create(&event));
}

static void destroy_event(void)
{
    creel_event_destroy(event);
}

static creel_status await_event(creel_timeout timeout)
{
    return creel_event_wait(event, timeout);
}

static void set_event(void)
{
    creel_event_set(event);
}

static bool event_is_set(const actor *frozen)
{
    (void)frozen;
    return creel_event_is_set(event);
}

const resource event_flag = {create_event, destroy_event, await_event, set_event,
                             await_event,  event_is_set,  set_event};

/* Locks. */

static creel_status acquire(creel_timeout timeout)
{
    return creel_lock_acquire(lock, timeout);
}

static void release(void)
{
    REQUIRE_OK(creel_lock_release(lock));
}

static void create_lock(void)
{
    REQUIRE_OK(creel_lock_create(&lock, one_in(2) ? CREEL_PLAIN : CREEL_RECURSIVE));
    REQUIRE_OK(acquire(CREEL_NOWAIT));
}

static void destroy_lock(void)
{
    creel_lock_destroy(lock);
}

static creel_status borrow_lock(creel_timeout timeout)
{
    const creel_status status = one_in(4) ? creel_lock_acquire_all(&lock, 1, timeout) : acquire(timeout);
    if (status == CREEL_OK) {
        yield();
        release();
    }
    return status;
}

/* A thread that is still waiting has not taken the lock, even if the library has set it aside for it. */
static bool lock_is_free(const actor *frozen)
{
    if (!is_frozen(frozen) || is_frozen_in_a_wait(frozen))
        return true;
    return acquire(CREEL_NOWAIT) == CREEL_OK && creel_lock_release(lock) == CREEL_OK;
}

const resource plain_lock = {create_lock, destroy_lock, acquire, release, borrow_lock, lock_is_free, NULL};

static void create_list(void)
{
    REQUIRE_OK(creel_list_create(&list, &creel_type_int64));
    lock = creel_list_get_lock(list);
    REQUIRE_OK(acquire(CREEL_NOWAIT));
}

static void destroy_list(void)
{
    creel_list_destroy(list);
}

static creel_status call_list(creel_timeout timeout)
{
    return one_in(4) ? borrow_lock(timeout) : creel_list_append(list, &(int64_t){1});
}

const resource list_lock = {create_list, destroy_list, acquire, release, call_list, lock_is_free, NULL};

static void create_cond(void)
{
    create_lock();
    REQUIRE_OK(creel_cond_create(&cond, lock));
}

static void destroy_cond(void)
{
    creel_cond_destroy(cond);
    destroy_lock();
}

static void notify_and_release(void)
{
    REQUIRE_OK(creel_cond_notify_all(cond));
    release();
}

/* The wait has a short timeout, so that it ends with or without a notification and needs the lock again. */
static creel_status wait_on_cond(creel_timeout timeout)
{
    const creel_status status = acquire(timeout);
    if (status != CREEL_OK)
        return status;
    const creel_status waited = creel_cond_wait(cond, creel_ns(choose(3) * CREEL_MILLISECOND));
    REQUIRE(waited == CREEL_OK || waited == CREEL_TIMEOUT);
    notify_and_release();
    return CREEL_OK;
}

const resource cond_lock = {create_cond,  destroy_cond, acquire, notify_and_release,
                            wait_on_cond, lock_is_free, NULL};
