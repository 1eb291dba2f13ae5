/* A lock with a condition, a semaphore and a limiter, an event, and a watch whose changes form one chain. */
#include "proof/soak.h"

#include "coord/watch/state.h"

#include <sched.h>

static creel_lock *lock;
static creel_cond *cond;
static struct {
    uint64_t visits;
    bool stopped;
} guarded;
static tally visits;

static void open_cond(void)
{
    EXPECT_OK(creel_lock_create(&lock, CREEL_PLAIN));
    EXPECT_OK(creel_cond_create(&cond, lock));
}

/* Runs after a cancellation too, when the wait must have taken the lock again. */
static void leave(void *unused)
{
    (void)unused;
    guarded.visits++;
    tally_add(&visits, 1);
    EXPECT_OK(creel_lock_release(lock));
}

static void wait_or_notify(worker *self)
{
    if (choose(self, 2) && !guarded.stopped)
        served(self, creel_cond_wait(cond, self->timeout), CREEL_TIMEOUT);
    else
        EXPECT_OK(creel_cond_notify(cond, 1 + choose(self, 2)));
}

static void step_cond(worker *self)
{
    if (!served(self, creel_lock_acquire(lock, self->timeout), CREEL_TIMEOUT))
        return;
    pthread_cleanup_push(leave, NULL);
    wait_or_notify(self);
    pthread_cleanup_pop(1);
}

static void stop_cond(void)
{
    EXPECT_OK(creel_lock_acquire(lock, CREEL_FOREVER));
    guarded.stopped = true;
    EXPECT_OK(creel_cond_notify_all(cond));
    leave(NULL);
}

static void audit_cond(void)
{
    EXPECT(guarded.visits == tally_read(&visits) && !creel_lock_is_locked(lock));
    creel_cond_destroy(cond);
    creel_lock_destroy(lock);
}

AREA(cond_area, open_cond, step_cond, stop_cond, audit_cond)

enum { PERMITS = 3, RATE_A_MILLISECOND = 4, BURST = 8 };

static creel_semaphore *semaphore;
static creel_limiter *limiter;
static int64_t limiter_start;
static tally permits_held, permits_granted;

static void open_permits(void)
{
    limiter_start = creel_now();
    EXPECT_OK(creel_semaphore_create(&semaphore, PERMITS, 0));
    EXPECT_OK(creel_limiter_create(&limiter, RATE_A_MILLISECOND, creel_ms(1), BURST));
}

static void use_semaphore(worker *self, size_t permits)
{
    if (!served(self, creel_semaphore_acquire(semaphore, permits, self->timeout), CREEL_TIMEOUT))
        return;
    EXPECT(tally_add(&permits_held, permits) <= PERMITS);
    sched_yield();
    tally_add(&permits_held, -(uint64_t)permits);
    EXPECT_OK(creel_semaphore_release(semaphore, permits));
}

static void use_limiter(worker *self, size_t permits)
{
    if (!served(self, creel_limiter_acquire(limiter, permits, self->timeout), CREEL_TIMEOUT))
        return;
    const int64_t granted = (int64_t)tally_add(&permits_granted, permits);
    EXPECT(granted <= BURST + (creel_now() - limiter_start) * RATE_A_MILLISECOND / CREEL_MILLISECOND);
}

static void shrink_semaphore_briefly(size_t permits)
{
    EXPECT_OK(creel_semaphore_reduce(semaphore, permits));
    sched_yield();
    EXPECT_OK(creel_semaphore_release(semaphore, permits));
}

/* Never above the rate and burst that use_limiter checks, and never below the largest request. */
static void vary_rate(worker *self)
{
    const size_t rate = RATE_A_MILLISECOND - choose(self, 2);
    const size_t burst = PERMITS + choose(self, BURST - PERMITS + 1);
    served(self, creel_limiter_set_rate(limiter, rate, creel_ms(1), burst), CREEL_TIMEOUT);
}

static void step_permits(worker *self)
{
    const size_t permits = 1 + choose(self, PERMITS);
    const size_t choice = choose(self, 16);
    if (choice == 0)
        shrink_semaphore_briefly(permits);
    else if (choice == 1)
        vary_rate(self);
    else
        (choice % 2 ? use_semaphore : use_limiter)(self, permits);
}

/* The semaphore stays open: its waiters must finish on the permits that others release. */
static void stop_permits(void)
{
    creel_limiter_close(limiter);
}

static void audit_permits(void)
{
    EXPECT(creel_semaphore_available(semaphore) == PERMITS);
    creel_semaphore_destroy(semaphore);
    creel_limiter_destroy(limiter);
}

AREA(permit_area, open_permits, step_permits, stop_permits, audit_permits)

static creel_event *event;
static tally event_stopped;

static void open_event(void)
{
    EXPECT_OK(creel_event_create(&event));
    EXPECT_OK(creel_event_fd(event, &(int){0}));
}

static void step_event(worker *self)
{
    if (choose(self, 2)) {
        served(self, creel_event_wait(event, self->timeout), CREEL_TIMEOUT);
        return;
    }
    creel_event_set(event);
    creel_event_clear(event);
    if (tally_read(&event_stopped))
        creel_event_set(event);
}

static void stop_event(void)
{
    tally_add(&event_stopped, 1);
    creel_event_set(event);
}

static void audit_event(void)
{
    EXPECT(creel_event_is_set(event));
    creel_event_destroy(event);
}

AREA(event_area, open_event, step_event, stop_event, audit_event)

enum { BACKLOG = 16 };

static creel_watch *watch;
static creel_subscription *subscription;
static int64_t last_heard; /* listeners run one at a time */
static tally changes_made, changes_read;

static void hear(const void *before, const void *after, void *ctx)
{
    (void)ctx;
    EXPECT(token_value(*(token *const *)before) == last_heard);
    EXPECT(token_value(*(token *const *)after) == ++last_heard);
    if (last_heard % 8 == 0)
        sched_yield();
}

static void open_watch(void)
{
    EXPECT_OK(creel_watch_create(&watch, &token_type, &(token *){token_new(0)}));
    watch->delivery.share = 2; /* so that setters are often held back, and take over */
    EXPECT_OK(creel_watch_subscribe(watch, BACKLOG, NULL, &subscription));
    EXPECT_OK(creel_watch_listen(watch, hear, NULL, NULL));
}

static creel_action increment(const void *current, void *next, void *ctx)
{
    (void)ctx;
    *(token **)next = token_new(token_value(*(token *const *)current) + 1);
    return CREEL_STORE;
}

static bool is_multiple_of_three(const void *item, void *ctx)
{
    (void)ctx;
    return token_value(*(token *const *)item) % 3 == 0;
}

static creel_status read_change(creel_timeout timeout)
{
    token *before, *after;
    uint64_t missed;
    const creel_status status = creel_subscription_next(subscription, &before, &after, &missed, timeout);
    if (status == CREEL_OK) {
        EXPECT(token_retire(before) + 1 == token_retire(after));
        tally_add(&changes_read, 1 + missed);
    }
    return status;
}

static void step_watch(worker *self)
{
    const size_t choice = choose(self, 4);
    token *item;
    if (choice < 2)
        tally_add(&changes_made, served(self, creel_watch_update(watch, increment, NULL), CREEL_TIMEOUT));
    else if (choice == 2)
        served(self, read_change(self->timeout), CREEL_EMPTY);
    else if (served(self, creel_watch_wait(watch, is_multiple_of_three, NULL, &item, self->timeout),
                    CREEL_TIMEOUT))
        EXPECT(token_retire(item) % 3 == 0);
}

static void stop_watch(void)
{
    EXPECT_OK(creel_watch_close(watch));
}

static void audit_watch(void)
{
    creel_watch_destroy(watch);
    while (read_change(CREEL_NOWAIT) == CREEL_OK)
        continue;
    EXPECT(tally_read(&changes_read) == tally_read(&changes_made));
    EXPECT((uint64_t)last_heard == tally_read(&changes_made));
    creel_subscription_destroy(subscription);
}

AREA(watch_area, open_watch, step_watch, stop_watch, audit_watch)
