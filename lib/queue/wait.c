/* A waiting call spins briefly, and then repeats three steps: it enqueues itself in each queue, sleeps until
 * an attempt is worth making, and dequeues itself to make it. It stays enqueued through sleeps that end only
 * for a nudge or an alarm, and keeps its place in each contest until it returns. */
#include "queue/wait.h"

#include "queue/attempt.h"
#include "queue/hold.h"
#include "queue/storage.h"
#include "queue/wake.h"
#include "sync/spin.h"

enum {
    QUEUES_ON_STACK = 16,
    /* A spinner is in no contest, so one that keeps losing must soon join it to be treated fairly. */
    MOST_SPINS = 8
};

/* A call's standing in one queue. */
struct standing {
    creel_contender contender;
    /* How many puts or gets its side had served when it first waited. If that has risen and it has still
     * failed after being offered work, it was overtaken. */
    uint64_t served;
    bool is_enqueued;
    bool was_offered; /* its last attempt was made because this queue had work */
};

struct queue_wait {
    creel_queue *const *queues;
    struct standing *standings;
    size_t count;
    creel_role role;
    creel_sleeper sleeper;
    uint64_t *stop_generation;
};

/* What one queue holds for a waiter. A finished one is closed and empty, which ends only a get_any's interest
 * in that queue. */
enum outlook { MUST_WAIT, CAN_TRY, IS_FINISHED };

static creel_status attempt_each(creel_queue *const *queues, size_t count, creel_role role,
                                 const struct standing *standings, creel_transfer *transfer, size_t *which)
{
    creel_status status = CREEL_CLOSED;
    for (size_t i = 0; i < count; i++) {
        transfer->contender = standings ? &standings[i].contender : NULL;
        const creel_status found = role == CREEL_GETTER ? creel_queue_try_get(queues[i], transfer)
                                                        : creel_queue_try_put(queues[i], transfer);
        if (found == CREEL_OK) {
            *which = i;
            return CREEL_OK;
        }
        if (found != CREEL_CLOSED)
            status = found;
    }
    return status;
}

creel_status creel_queue_try_each(creel_queue *const *queues, size_t count, creel_transfer *transfer,
                                  size_t *which)
{
    return attempt_each(queues, count, CREEL_GETTER, NULL, transfer, which);
}

static enum outlook look_held(creel_queue *queue, creel_role role, const creel_contender *contender)
{
    if (role == CREEL_GETTER && creel_queue_lack_held(queue) == CREEL_CLOSED)
        return IS_FINISHED;
    const size_t work = creel_queue_work_locked(queue, role);
    const size_t share = creel_contest_unreserved(&creel_side_awaited(queue, role)->contest, work, contender);
    const bool is_too_heavy = contender->need > queue->capacity;
    return work == CREEL_ENDLESS_WORK || share >= contender->need || is_too_heavy ? CAN_TRY : MUST_WAIT;
}

/* A getter that goes to sleep in a delayed queue becomes the timekeeper if that is needed, or else the
 * standby if that is. An item that has just fallen due needs neither, as settling offers it. */
static void keep_time_held(creel_queue *queue, creel_contender *contender)
{
    const int64_t due = creel_queue_first_due(queue);
    if (creel_has_passed(due))
        return;
    if (creel_queue_needs_timekeeper(queue)) {
        queue->timekeeper = contender;
        queue->timekeeper_due = due;
    }
    creel_contest_cover(&queue->producer.contest, due, queue->timekeeper, contender);
}

static enum outlook enqueue_held(creel_queue *queue, struct queue_wait *wait, struct standing *standing)
{
    creel_contest *contest = &creel_side_awaited(queue, wait->role)->contest;
    creel_contender *contender = &standing->contender;
    const uint64_t served = wait->role == CREEL_GETTER ? queue->consumer.count : queue->producer.count;
    if (creel_contest_arrive(contest, contender))
        standing->served = served;
    if (standing->was_offered && served != standing->served)
        creel_contest_overtaken(contest, contender);
    const enum outlook outlook = look_held(queue, wait->role, contender);
    if (outlook == MUST_WAIT) {
        creel_contest_enqueuing(contest, contender);
        creel_waitq_add(&contest->waiters, &contender->waiter, &wait->sleeper);
        standing->is_enqueued = true;
    }
    return outlook;
}

/* After a sleep. Unless it was claimed or one of its alarms has rung, the waiter stays where it is: any work
 * that there is belongs to threads that were ahead of it. */
static enum outlook reconsider_held(creel_queue *queue, creel_role role, creel_contender *contender)
{
    creel_contest *contest = &creel_side_awaited(queue, role)->contest;
    if (contender->waiter.claimed)
        return CAN_TRY;
    const bool was_timekeeper = queue->timekeeper == contender;
    if (was_timekeeper)
        queue->timekeeper = NULL;
    const bool has_rung = creel_contest_check_alarm(contest, contender);
    const enum outlook outlook = has_rung || was_timekeeper ? look_held(queue, role, contender) : MUST_WAIT;
    if (has_rung && outlook == MUST_WAIT)
        creel_contest_enqueuing(contest, contender);
    return outlook;
}

/* Enqueues the call in one queue, or reconsiders it there, and brings `*wake_at` forward to its alarms. */
static enum outlook prepare_to_sleep_in(struct queue_wait *wait, size_t index, int64_t *wake_at)
{
    creel_queue *queue = wait->queues[index];
    struct standing *standing = &wait->standings[index];
    creel_contender *contender = &standing->contender;
    const creel_contest *contest = &creel_side_awaited(queue, wait->role)->contest;
    creel_queue_hold(queue);
    const creel_contender *favoured = contest->favoured;
    const enum outlook outlook = standing->is_enqueued ? reconsider_held(queue, wait->role, contender)
                                                       : enqueue_held(queue, wait, standing);
    standing->was_offered = outlook == CAN_TRY;
    const bool is_timed = wait->role == CREEL_GETTER && queue->order == CREEL_DELAYED;
    if (outlook == MUST_WAIT) {
        if (is_timed && queue->heap.count > 0)
            keep_time_held(queue, contender);
        *wake_at = creel_earlier(*wake_at, creel_contest_alarm(contest, contender));
        if (queue->timekeeper == contender)
            *wake_at = creel_earlier(*wake_at, queue->timekeeper_due);
    }
    /* It may be leaving work that it cannot do: an item not yet due, one reserved for another, or too little
     * room for its weight. Settling wakes whoever can do that, and publishes a change of favour. */
    const bool leaves_work = outlook == MUST_WAIT && (is_timed || favoured || queue->weigh);
    if (leaves_work || contest->favoured != favoured)
        creel_queue_settle_and_unlock(queue);
    else
        creel_queue_unlock(queue);
    return outlook;
}

/* False if an attempt is worth making now. */
static bool prepare_to_sleep(struct queue_wait *wait, int64_t *wake_at)
{
    bool must_wait = false;
    for (size_t i = 0; i < wait->count; i++) {
        const enum outlook outlook = prepare_to_sleep_in(wait, i, wake_at);
        if (outlook == CAN_TRY)
            return false;
        must_wait |= outlook == MUST_WAIT;
    }
    return must_wait;
}

/* Each queue's work is offered to others, but for the share that this call is about to try for. A favoured
 * waiter's share is reserved already. */
static void dequeue_from_all(struct queue_wait *wait)
{
    for (size_t i = 0; i < wait->count; i++) {
        if (!wait->standings[i].is_enqueued)
            continue;
        wait->standings[i].is_enqueued = false;
        creel_queue *queue = wait->queues[i];
        creel_contender *contender = &wait->standings[i].contender;
        creel_side *side = creel_side_awaited(queue, wait->role);
        creel_mutex *mutex = creel_side_mutex(queue, side);
        creel_wakeups wakeups = {0};
        creel_mutex_lock(mutex);
        creel_waitq_leave(&contender->waiter);
        creel_contest_dequeued(&side->contest, contender);
        if (queue->timekeeper == contender)
            queue->timekeeper = NULL;
        creel_queue_offer_locked(queue, wait->role, side->contest.favoured == contender ? 0 : contender->need,
                                 &wakeups);
        creel_unlock_and_wake(mutex, &wakeups);
    }
    creel_sleeper_finish(&wait->sleeper);
}

/* Gives up the call's share in each queue but `source`, where it has taken it. */
static void end_queue_wait(const struct queue_wait *wait, size_t source)
{
    for (size_t i = 0; i < wait->count; i++) {
        if (i == source || wait->standings[i].contender.waiter.ticket == 0)
            continue;
        creel_queue *queue = wait->queues[i];
        creel_queue_hold(queue);
        creel_contest_withdraw(&creel_side_awaited(queue, wait->role)->contest,
                               &wait->standings[i].contender);
        creel_queue_settle_and_unlock(queue);
    }
    if (wait->count > QUEUES_ON_STACK)
        creel_free(wait->standings);
}

static void queue_wait_cancelled(void *ctx)
{
    struct queue_wait *wait = ctx;
    dequeue_from_all(wait);
    end_queue_wait(wait, wait->count);
}

/* True if the stop event ended it. */
static bool sleep_until_worth_trying(struct queue_wait *wait, int64_t deadline)
{
    bool is_stopped = false;
    creel_sleeper_init(&wait->sleeper);
    for (int64_t wake_at = deadline; prepare_to_sleep(wait, &wake_at); wake_at = deadline) {
        is_stopped =
            creel_sleeper_sleep(&wait->sleeper, wake_at, wait->stop_generation, queue_wait_cancelled, wait);
        if (is_stopped || creel_has_passed(deadline))
            break;
    }
    dequeue_from_all(wait);
    return is_stopped;
}

static creel_status lack_of(creel_role role)
{
    return role == CREEL_GETTER ? CREEL_EMPTY : CREEL_FULL;
}

/* The last attempt is no longer patient, so a call does not fail for the sake of a favoured waiter. */
static CREEL_NOINLINE creel_status sleep_and_retry(creel_queue *const *queues, size_t count, creel_role role,
                                                   creel_transfer *transfer, size_t *which, int64_t deadline)
{
    struct standing few[creel_min(count, QUEUES_ON_STACK)];
    struct queue_wait wait = {
        .queues = queues, .count = count, .role = role, .stop_generation = &transfer->stop_generation};
    wait.standings = count > QUEUES_ON_STACK ? creel_alloc(creel_size_multiply(count, sizeof *few)) : few;
    if (!wait.standings)
        return CREEL_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        wait.standings[i] = (struct standing){.contender.need = transfer->weight > 0 ? transfer->weight : 1};

    creel_status status;
    size_t source = count;
    bool is_stopped;
    do {
        is_stopped = sleep_until_worth_trying(&wait, deadline);
        transfer->is_patient = !is_stopped && !creel_has_passed(deadline);
        status = attempt_each(queues, count, role, wait.standings, transfer, &source);
    } while (status == lack_of(role) && transfer->is_patient);
    transfer->contender = NULL;
    end_queue_wait(&wait, source);
    if (status == CREEL_OK)
        *which = source;
    return status == lack_of(role) && is_stopped ? CREEL_CANCELLED : status;
}

creel_status creel_queue_wait(creel_queue *const *queues, size_t count, creel_role role,
                              creel_transfer *transfer, size_t *which, int64_t deadline)
{
    creel_published *awaited = &creel_side_awaited(queues[0], role)->published;
    const int most_spins = count == 1 && queues[0]->order != CREEL_DELAYED ? MOST_SPINS : 0;
    for (int spins = 0;; spins++) {
        transfer->is_patient = !creel_has_passed(deadline);
        if (transfer->is_patient &&
            !(spins < most_spins &&
              creel_spin_until_moved(awaited, transfer->seen, transfer->may_gather, deadline)))
            return sleep_and_retry(queues, count, role, transfer, which, deadline);
        const creel_status status = attempt_each(queues, count, role, NULL, transfer, which);
        if (status != lack_of(role) || !transfer->is_patient)
            return status;
    }
}
