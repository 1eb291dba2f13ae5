/* Sleeping until a put or get is worth trying again.
 *
 * No wake-up is lost, because of one rule: while a side has both waiters and work for them, some thread is on
 * its way that will either do that work or wake others for it. A call that makes work wakes a waiter unless
 * one is in flight. That waiter, on arrival, wakes others for all but one item, and then tries for that one.
 * If it does not take it (it was cancelled, ran out of memory, or took from another queue), it passes the
 * wake-up on.
 *
 * A delayed queue's work is to keep time: one getter sleeps until the first item is due, and the others for
 * as long as they like. */
#include "base/clock.h"
#include "queue/internal.h"
#include "sync/spin.h"

enum { SEATS_ON_STACK = 16 };

struct sitting {
    creel_sleeper sleeper;
    creel_queue *const *queues;
    size_t count;
    creel_role role;
    creel_waiter *seats; /* one for each queue; its `queue` is NULL if it was not taken */
    bool is_allocated;
};

static creel_side *side_awaited(creel_queue *queue, creel_role role)
{
    return role == CREEL_GETTER ? &queue->producer : &queue->consumer;
}

static int64_t first_due(const creel_queue *queue)
{
    return creel_heap_at(&queue->heap, 0)->rank;
}

static bool needs_timekeeper(const creel_queue *queue)
{
    return !queue->timekeeper || first_due(queue) < queue->timekeeper_due;
}

/* The far side's count can only move so as to leave less work, so a stale one errs towards waking. */
static size_t size_locked(creel_queue *queue, creel_role role)
{
    if (role == CREEL_GETTER)
        return (size_t)(queue->producer.count - creel_index_read(&queue->consumer.published));
    return (size_t)(creel_index_read(&queue->producer.published) - queue->consumer.count);
}

/* How many waiters have something to do. */
static size_t work_locked(creel_queue *queue, creel_role role)
{
    const size_t size = size_locked(queue, role);
    if (role == CREEL_GETTER && queue->order == CREEL_DELAYED && size > 0)
        return needs_timekeeper(queue);
    if (queue->closed)
        return SIZE_MAX;
    return role == CREEL_GETTER ? size : queue->capacity - creel_min(size, queue->capacity);
}

/* `spoken_for` is the work that the caller is about to do itself. */
static void claim_locked(creel_queue *queue, creel_role role, size_t spoken_for, creel_wakeups *wakeups)
{
    creel_waitq *waiters = &side_awaited(queue, role)->waiters;
    if (waiters->count == 0)
        return;
    const size_t work = work_locked(queue, role);
    creel_waitq_claim(waiters, work - creel_min(work, spoken_for + waiters->in_flight), wakeups);
}

void creel_queue_claim_locked(creel_queue *queue, creel_role role, creel_wakeups *wakeups)
{
    claim_locked(queue, role, 0, wakeups);
}

void creel_queue_pass_on(creel_queue *queue, creel_role role)
{
    creel_mutex *mutex = creel_side_mutex(queue, side_awaited(queue, role));
    creel_wakeups wakeups = {0};
    creel_mutex_lock(mutex);
    claim_locked(queue, role, 0, &wakeups);
    creel_unlock_and_wake(mutex, &wakeups);
}

enum outlook { MUST_WAIT, CAN_TRY, IS_FINISHED };

/* May bring `wake_at` forward, and make `seat` the timekeeper. */
static enum outlook look_locked(creel_queue *queue, creel_role role, const creel_waiter *seat,
                                int64_t *wake_at)
{
    if (role == CREEL_PUTTER)
        return work_locked(queue, role) > 0 ? CAN_TRY : MUST_WAIT;
    if (size_locked(queue, role) == 0)
        return queue->closed ? IS_FINISHED : MUST_WAIT;
    if (queue->order != CREEL_DELAYED || creel_has_passed(first_due(queue)))
        return CAN_TRY;
    if (needs_timekeeper(queue)) {
        queue->timekeeper = seat;
        queue->timekeeper_due = first_due(queue);
        *wake_at = creel_earlier(*wake_at, queue->timekeeper_due);
    }
    return MUST_WAIT;
}

/* Takes a seat in each queue that may yet have work. False if there is no need to sleep. */
static bool sit(struct sitting *sitting, int64_t *wake_at)
{
    bool is_seated = false;
    for (size_t i = 0; i < sitting->count; i++)
        sitting->seats[i] = (creel_waiter){0};
    for (size_t i = 0; i < sitting->count; i++) {
        creel_queue *queue = sitting->queues[i];
        creel_side *side = side_awaited(queue, sitting->role);
        creel_mutex *mutex = creel_side_mutex(queue, side);
        creel_mutex_lock(mutex);
        const enum outlook outlook = look_locked(queue, sitting->role, &sitting->seats[i], wake_at);
        if (outlook == MUST_WAIT) {
            creel_waitq_add(&side->waiters, &sitting->seats[i], &sitting->sleeper);
            is_seated = true;
        }
        creel_mutex_unlock(mutex);
        if (outlook == CAN_TRY)
            return false;
    }
    return is_seated;
}

/* `spoken_for` is 1 if the caller is about to try each queue. True if it had a seat anywhere. */
static bool rise(struct sitting *sitting, size_t spoken_for)
{
    bool was_seated = false;
    for (size_t i = 0; i < sitting->count; i++) {
        creel_waiter *seat = &sitting->seats[i];
        if (!seat->queue)
            continue;
        was_seated = true;
        creel_queue *queue = sitting->queues[i];
        creel_mutex *mutex = creel_side_mutex(queue, side_awaited(queue, sitting->role));
        creel_wakeups wakeups = {0};
        creel_mutex_lock(mutex);
        creel_waitq_leave(seat);
        if (queue->timekeeper == seat)
            queue->timekeeper = NULL;
        claim_locked(queue, sitting->role, spoken_for, &wakeups);
        creel_unlock_and_wake(mutex, &wakeups);
    }
    creel_sleeper_finish(&sitting->sleeper);
    if (sitting->is_allocated)
        creel_free(sitting->seats);
    return was_seated;
}

static void sleep_cancelled(void *sitting)
{
    rise(sitting, 0);
}

creel_status creel_queue_await(creel_queue *const *queues, size_t count, creel_role role,
                               const creel_transfer *transfer, int64_t deadline, bool *has_slept)
{
    creel_side *first = side_awaited(queues[0], role);
    if (count == 1 && queues[0]->order != CREEL_DELAYED &&
        creel_spin_until_moved(&first->published, transfer->seen, transfer->may_gather, deadline))
        return CREEL_OK;

    creel_waiter few[SEATS_ON_STACK];
    struct sitting sitting = {
        .queues = queues, .count = count, .role = role, .is_allocated = count > SEATS_ON_STACK};
    sitting.seats = sitting.is_allocated ? creel_alloc(creel_size_multiply(count, sizeof *few)) : few;
    if (!sitting.seats)
        return CREEL_NO_MEMORY;
    creel_sleeper_init(&sitting.sleeper);
    if (sit(&sitting, &deadline))
        creel_sleeper_sleep(&sitting.sleeper, deadline, &(uint64_t){0}, sleep_cancelled, &sitting);
    if (rise(&sitting, 1))
        *has_slept = true;
    return CREEL_OK;
}
