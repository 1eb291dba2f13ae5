#include "sync/waitq.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "sync/identity.h"
#include "sync/spin.h"

void creel_waitq_init(creel_waitq *queue)
{
    *queue = (creel_waitq){0};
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

static void post_to(creel_sleeper *sleeper)
{
    if (creel_host.detector)
        creel_detector_release(sleeper->tag);
    creel_parker_post(&sleeper->parker);
}

void creel_waiter_nudge(creel_waiter *waiter)
{
    waiter->nudges++;
    post_to(waiter->sleeper);
}

void creel_wakeups_send(const creel_wakeups *wakeups)
{
    const creel_waiter *waiter = wakeups->first;
    while (waiter) {
        creel_sleeper *sleeper = waiter->sleeper;
        waiter = waiter->next_wakeup; /* read before the post, after which the waiter may be gone */
        creel_spin_note_wakeup(sleeper->cpu);
        post_to(sleeper);
    }
}

/* Detectors match a post to its wake-up by an address. One on the stack crashes DRD, so each thread uses a
 * byte of this array. */
static char detector_tags[4096];

void creel_sleeper_init(creel_sleeper *sleeper)
{
    creel_parker_init(&sleeper->parker);
    sleeper->tag = creel_host.detector ? &detector_tags[creel_thread_name() % sizeof detector_tags] : NULL;
    sleeper->cpu = creel_spin_cpu();
    sleeper->claims = sleeper->consumed = 0;
    sleeper->stop_waiter = (creel_waiter){0};
}

void creel_waitq_add(creel_waitq *queue, creel_waiter *waiter, creel_sleeper *sleeper)
{
    if (waiter->ticket == 0)
        creel_waitq_draw_ticket(queue, waiter);
    /* A newcomer goes last. One that comes back has usually waited long, so its place is sought from the
     * front. */
    creel_link *successor = &queue->waiters;
    if (queue->count > 0 &&
        CREEL_CONTAINER_OF(successor->previous, creel_waiter, link)->ticket > waiter->ticket) {
        successor = queue->waiters.next;
        while (CREEL_CONTAINER_OF(successor, creel_waiter, link)->ticket < waiter->ticket)
            successor = successor->next;
    }
    creel_link_append(successor, &waiter->link);
    queue->count++;
    waiter->queue = queue;
    waiter->sleeper = sleeper;
    waiter->next_wakeup = NULL;
    waiter->nudges = 0;
    waiter->claimed = false;
}

static void park(creel_sleeper *sleeper, int64_t deadline)
{
    if (!creel_parker_wait(&sleeper->parker, deadline))
        return;
    sleeper->consumed++;
    if (creel_host.detector)
        creel_detector_acquire(sleeper->tag);
}

/* `*generation` is the stop event's when the wait began, counted from 1, or 0 if it has not been read. */
static bool stop_is_due_locked(const creel_flag *stop, uint64_t *generation)
{
    CREEL_ASSERT_HELD(&stop->mutex);
    if (*generation == 0)
        *generation = stop->sets + 1;
    return stop->is_set || *generation != stop->sets + 1;
}

bool creel_stop_is_due(uint64_t *generation)
{
    creel_flag *stop = creel_self.stop;
    if (!stop)
        return false;
    creel_mutex_lock(&stop->mutex);
    const bool is_due = stop_is_due_locked(stop, generation);
    creel_mutex_unlock(&stop->mutex);
    return is_due;
}

/* A sleeper waits for its stop event as for anything else: with one more waiter. */
struct sleep {
    creel_flag *stop;
    creel_sleeper *sleeper;
    void (*cancelled)(void *ctx);
    void *ctx;
};

/* False if there is no need to sleep, because the stop is already due. */
static bool listen_for_stop(struct sleep *sleep, uint64_t *generation)
{
    creel_mutex_lock(&sleep->stop->mutex);
    const bool is_due = stop_is_due_locked(sleep->stop, generation);
    if (!is_due)
        creel_waitq_add(&sleep->stop->waiters, &sleep->sleeper->stop_waiter, sleep->sleeper);
    creel_mutex_unlock(&sleep->stop->mutex);
    return !is_due;
}

static void leave_stop(struct sleep *sleep)
{
    if (!sleep->stop)
        return;
    creel_mutex_lock(&sleep->stop->mutex);
    creel_waitq_leave(&sleep->sleeper->stop_waiter);
    creel_mutex_unlock(&sleep->stop->mutex);
}

static void sleep_cancelled(void *ctx)
{
    struct sleep *sleep = ctx;
    leave_stop(sleep);
    sleep->cancelled(sleep->ctx);
}

static void park_cancellably(struct sleep *sleep, int64_t deadline)
{
    pthread_cleanup_push(sleep_cancelled, sleep);
    park(sleep->sleeper, deadline);
    pthread_cleanup_pop(0);
}

static size_t posts_owed(const creel_waiter *waiter)
{
    return waiter->nudges + waiter->claimed;
}

void creel_waitq_leave(creel_waiter *waiter)
{
    waiter->sleeper->claims += posts_owed(waiter);
    if (waiter->claimed) {
        waiter->queue->in_flight--;
    } else {
        creel_link_remove(&waiter->link);
        waiter->queue->count--;
    }
}

/* A waker posts as soon as it has unlocked, and needs no lock to do so. So only its own stall delays this. */
static void consume_posts(creel_sleeper *sleeper, size_t count)
{
    if (sleeper->consumed >= count)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    while (sleeper->consumed < count)
        park(sleeper, CREEL_NEVER);
    creel_cancel_restore(state);
}

bool creel_sleeper_sleep(creel_sleeper *sleeper, int64_t deadline, uint64_t *stop_generation,
                         void (*cancelled)(void *ctx), void *ctx)
{
    struct sleep sleep = {.stop = creel_self.stop, .sleeper = sleeper, .cancelled = cancelled, .ctx = ctx};
    if (sleep.stop && !listen_for_stop(&sleep, stop_generation))
        return true;
    park_cancellably(&sleep, deadline);
    leave_stop(&sleep);
    return sleeper->stop_waiter.claimed;
}

void creel_sleeper_finish(creel_sleeper *sleeper)
{
    consume_posts(sleeper, sleeper->claims);
    creel_parker_destroy(&sleeper->parker);
}

struct single_wait {
    creel_sleeper sleeper;
    creel_mutex *mutex;
    creel_waiter *waiter;
    creel_cancelled_fn cancelled;
};

/* Consumes late posts first, so that the mutex is held from leaving the queue to the caller's next step. */
static void lock_and_leave(struct single_wait *wait)
{
    creel_mutex_lock(wait->mutex);
    for (size_t owed; (owed = wait->sleeper.claims + posts_owed(wait->waiter)) > wait->sleeper.consumed;) {
        creel_mutex_unlock(wait->mutex);
        consume_posts(&wait->sleeper, owed);
        creel_mutex_lock(wait->mutex);
    }
    creel_waitq_leave(wait->waiter);
    creel_sleeper_finish(&wait->sleeper);
}

static void wait_cancelled(void *ctx)
{
    struct single_wait *wait = ctx;
    lock_and_leave(wait);
    if (wait->cancelled)
        wait->cancelled(wait->waiter);
    else
        creel_mutex_unlock(wait->mutex);
}

creel_status creel_waitq_wait(creel_waitq *queue, creel_mutex *mutex, creel_waiter *waiter, int64_t deadline,
                              creel_cancelled_fn cancelled)
{
    if (creel_has_passed(deadline))
        return CREEL_TIMEOUT;
    struct single_wait wait = {.mutex = mutex, .waiter = waiter, .cancelled = cancelled};
    creel_sleeper_init(&wait.sleeper);
    creel_waitq_add(queue, waiter, &wait.sleeper);
    creel_mutex_unlock(mutex);
    const bool is_stopped =
        creel_sleeper_sleep(&wait.sleeper, deadline, &waiter->stop_generation, wait_cancelled, &wait);
    lock_and_leave(&wait);
    if (waiter->claimed)
        return CREEL_OK;
    return is_stopped ? CREEL_CANCELLED : CREEL_TIMEOUT;
}
