#include "sync/waitq.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "sync/spin.h"

void creel_waitq_init(creel_waitq *queue)
{
    queue->count = queue->in_flight = 0;
    creel_link_init(&queue->waiters);
}

void creel_waitq_destroy(creel_waitq *queue)
{
    creel_detector_forget(queue);
}

static creel_waiter *waiter_at(const creel_waitq *queue, creel_link *link)
{
    return link == &queue->waiters ? NULL : CREEL_CONTAINER_OF(link, creel_waiter, link);
}

creel_waiter *creel_waitq_first(const creel_waitq *queue)
{
    return waiter_at(queue, queue->waiters.next);
}

creel_waiter *creel_waitq_next(const creel_waiter *waiter)
{
    return waiter_at(waiter->queue, waiter->link.next);
}

void creel_waiter_claim(creel_waiter *waiter, creel_wakeups *wakeups)
{
    creel_link_remove(&waiter->link);
    waiter->queue->count--;
    waiter->queue->in_flight++;
    waiter->claimed = true;
    if (wakeups->last)
        wakeups->last->next_wakeup = waiter;
    else
        wakeups->first = waiter;
    wakeups->last = waiter;
}

void creel_waitq_claim(creel_waitq *queue, size_t count, creel_wakeups *wakeups)
{
    for (; count > 0 && queue->count > 0; count--)
        creel_waiter_claim(CREEL_CONTAINER_OF(queue->waiters.next, creel_waiter, link), wakeups);
}

void creel_wakeups_send(const creel_wakeups *wakeups)
{
    const creel_waiter *waiter = wakeups->first;
    while (waiter) {
        creel_sleeper *sleeper = waiter->sleeper;
        waiter = waiter->next_wakeup; /* before the post, which lets the waiter's stack go */
        creel_spin_note_wakeup(sleeper->cpu);
        if (creel_host.detector)
            creel_detector_release(sleeper->tag);
        creel_parker_post(&sleeper->parker);
    }
}

void creel_sleeper_init(creel_sleeper *sleeper, const creel_waitq *any_queue)
{
    creel_parker_init(&sleeper->parker);
    sleeper->tag = any_queue;
    sleeper->cpu = creel_spin_cpu();
    sleeper->claims = sleeper->consumed = 0;
}

void creel_waitq_add(creel_waitq *queue, creel_waiter *waiter, creel_sleeper *sleeper)
{
    *waiter = (creel_waiter){.queue = queue, .sleeper = sleeper};
    creel_link_append(&queue->waiters, &waiter->link);
    queue->count++;
}

static void park(creel_sleeper *sleeper, int64_t deadline)
{
    if (!creel_parker_wait(&sleeper->parker, deadline))
        return;
    sleeper->consumed++;
    if (creel_host.detector)
        creel_detector_acquire(sleeper->tag);
}

void creel_sleeper_sleep(creel_sleeper *sleeper, int64_t deadline, void (*cancelled)(void *ctx), void *ctx)
{
    pthread_cleanup_push(cancelled, ctx);
    park(sleeper, deadline);
    pthread_cleanup_pop(0);
}

void creel_waitq_leave(creel_waiter *waiter)
{
    if (waiter->claimed) {
        waiter->queue->in_flight--;
        waiter->sleeper->claims++;
    } else {
        creel_link_remove(&waiter->link);
        waiter->queue->count--;
    }
}

/* The posts are on their way: a waker takes no lock between its claim and its post that we could hold. */
static void consume_posts(creel_sleeper *sleeper, size_t count)
{
    const int state = creel_cancel_defer();
    while (sleeper->consumed < count)
        park(sleeper, CREEL_NEVER);
    creel_cancel_restore(state);
}

void creel_sleeper_finish(creel_sleeper *sleeper)
{
    if (sleeper->consumed < sleeper->claims)
        consume_posts(sleeper, sleeper->claims);
    creel_parker_destroy(&sleeper->parker);
}

struct wait {
    creel_sleeper sleeper;
    creel_mutex *mutex;
    creel_waiter *waiter;
    creel_cancelled_fn cancelled;
};

/* Consumes a late post first, so that leaving the queue and the caller's next step are one step. */
static void lock_and_leave(struct wait *wait)
{
    creel_mutex_lock(wait->mutex);
    if (wait->waiter->claimed && wait->sleeper.consumed == 0) {
        creel_mutex_unlock(wait->mutex);
        consume_posts(&wait->sleeper, 1);
        creel_mutex_lock(wait->mutex);
    }
    creel_waitq_leave(wait->waiter);
    creel_sleeper_finish(&wait->sleeper);
}

static void abandon(void *ctx)
{
    struct wait *wait = ctx;
    lock_and_leave(wait);
    if (wait->cancelled)
        wait->cancelled(wait->waiter);
    else
        creel_mutex_unlock(wait->mutex);
}

bool creel_waitq_wait(creel_waitq *queue, creel_mutex *mutex, creel_waiter *waiter, int64_t deadline,
                      creel_cancelled_fn cancelled)
{
    if (creel_has_passed(deadline))
        return false;
    struct wait wait = {.mutex = mutex, .waiter = waiter, .cancelled = cancelled};
    creel_sleeper_init(&wait.sleeper, queue);
    creel_waitq_add(queue, waiter, &wait.sleeper);
    creel_mutex_unlock(mutex);
    creel_sleeper_sleep(&wait.sleeper, deadline, abandon, &wait);
    lock_and_leave(&wait);
    return waiter->claimed;
}
