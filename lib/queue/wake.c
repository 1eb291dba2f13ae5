/* No wake-up is lost, because of one rule: while a side has both waiters and work for them, some thread is on
 * its way that will either do that work or offer it again. A woken thread offers all but its own share as it
 * arrives, and then tries for that. If it does not take it (it was cancelled, ran out of memory, or took from
 * another queue), it offers that too.
 *
 * Until a delayed queue's first item is due, the only work is to keep time. One getter, the timekeeper,
 * sleeps until then, and the contest's standby covers for it. */
#include "queue/wake.h"

#include "queue/storage.h"

/* The far side's count can only move so as to leave less work, so a stale one errs towards waking. */
static size_t size_seen_by(creel_queue *queue, creel_role role)
{
    if (role == CREEL_GETTER)
        return (size_t)(queue->producer.count - creel_published_read(&queue->consumer.published));
    return (size_t)(creel_published_read(&queue->producer.published) - queue->consumer.count);
}

/* Due items are not counted: each get offers the next. */
size_t creel_queue_work_locked(creel_queue *queue, creel_role role)
{
    CREEL_ASSERT_HELD(creel_side_mutex(queue, creel_side_awaited(queue, role)));
    const size_t size = size_seen_by(queue, role);
    if (role == CREEL_GETTER && queue->order == CREEL_DELAYED && size > 0)
        return creel_has_passed(creel_queue_first_due(queue));
    if (queue->closed)
        return CREEL_ENDLESS_WORK;
    return role == CREEL_GETTER ? size : creel_queue_room(queue, size);
}

/* A timekeeper that has overslept may be stalled, so it no longer counts. */
bool creel_queue_needs_timekeeper(const creel_queue *queue)
{
    return !queue->timekeeper || creel_queue_first_due(queue) < queue->timekeeper_due ||
           creel_has_passed(queue->timekeeper_due);
}

/* Threads beyond one for each other CPU could only preempt those that are working. Each wakes the next as it
 * arrives, if there is still work. */
static size_t most_worth_waking(void)
{
    return creel_host.cpus > 1 ? creel_host.cpus - 1 : 1;
}

void creel_queue_offer_locked(creel_queue *queue, creel_role role, size_t spoken_for, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(creel_side_mutex(queue, creel_side_awaited(queue, role)));
    creel_contest *contest = &creel_side_awaited(queue, role)->contest;
    if (contest->waiters.count == 0)
        return;
    size_t work = creel_queue_work_locked(queue, role);
    if (work == 0 && role == CREEL_GETTER && queue->heap.count > 0) {
        if (creel_queue_needs_timekeeper(queue))
            work = 1;
        else
            creel_contest_cover(contest, creel_queue_first_due(queue), queue->timekeeper, NULL);
    }
    if (work != CREEL_ENDLESS_WORK && spoken_for <= work)
        work -= spoken_for;
    if (work != CREEL_ENDLESS_WORK && !queue->weigh)
        work = creel_min(work, most_worth_waking() + (contest->favoured != NULL));
    creel_contest_offer(contest, work, wakeups);
}

void creel_queue_offer_and_unlock(creel_queue *queue, creel_role role, creel_mutex *mutex)
{
    creel_wakeups wakeups = {0};
    creel_queue_offer_locked(queue, role, 0, &wakeups);
    creel_unlock_and_wake(mutex, &wakeups);
}
