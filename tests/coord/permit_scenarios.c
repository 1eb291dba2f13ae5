/* The semaphore's and the limiter's order of service, and the limiter's rate. */
#include "proof/explorer/fixtures.h"

static struct {
    creel_semaphore *semaphore;
    bool large_served;
    creel_limiter *limiter;
    int64_t start;
    size_t burst;
    size_t granted;
    creel_event *stop;
    creel_status quitter_status;
} world;

static void acquire_large(void *timeout)
{
    world.large_served =
        creel_semaphore_acquire(world.semaphore, 3, *(const creel_timeout *)timeout) == CREEL_OK;
}

static void acquire_small(void *served)
{
    REQUIRE_OK(creel_semaphore_acquire(world.semaphore, 1, CREEL_FOREVER));
    *(bool *)served = true;
}

/* A small request waits behind a large one, until that is served, times out or is cancelled. */
SCENARIO(semaphore_serves_in_order)
{
    REQUIRE_OK(creel_semaphore_create(&world.semaphore, 1, 0));
    world.large_served = false;
    bool small_served = false;
    const bool times_out = one_in(3);
    creel_timeout timeout = times_out ? creel_ms(100) : CREEL_FOREVER;
    actor *large = spawn(acquire_large, &timeout);
    await_quiet();
    spawn(acquire_small, &small_served);
    await_quiet();
    REQUIRE(times_out || !small_served);

    const size_t released = one_in(2) ? 0 : 2;
    REQUIRE_OK(creel_semaphore_release(world.semaphore, released));
    if (!times_out)
        cancel(large);
    join(large);
    if (world.large_served)
        REQUIRE_OK(creel_semaphore_release(world.semaphore, 3));
    join_all();
    REQUIRE_EQ(creel_semaphore_available(world.semaphore), released);
    creel_semaphore_destroy(world.semaphore);
}

/* The quitter is the only thread that has the stop event. */
static void quit(actor *quitter)
{
    if (one_in(2))
        cancel(quitter);
    else
        creel_event_set(world.stop);
}

static void acquire_two_until_stopped(void *ctx)
{
    (void)ctx;
    creel_stop_on(world.stop);
    world.quitter_status = creel_semaphore_acquire(world.semaphore, 2, CREEL_FOREVER);
    if (world.quitter_status == CREEL_OK)
        REQUIRE_OK(creel_semaphore_release(world.semaphore, 2));
}

static void acquire_and_release_one(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_semaphore_acquire(world.semaphore, 1, CREEL_FOREVER));
    REQUIRE_OK(creel_semaphore_release(world.semaphore, 1));
}

static void reduce_by(void *permits)
{
    REQUIRE_OK(creel_semaphore_reduce(world.semaphore, *(const size_t *)permits));
}

/* A release, a reduction and a waiter's giving up race. What is left is exactly the new maximum. */
SCENARIO(semaphore_reduced_while_a_waiter_quits)
{
    REQUIRE_OK(creel_event_create(&world.stop));
    REQUIRE_OK(creel_semaphore_create(&world.semaphore, 0, 3));
    world.quitter_status = CREEL_CANCELLED;
    actor *quitter = spawn(acquire_two_until_stopped, NULL);
    maybe_await_quiet();
    spawn(acquire_and_release_one, NULL);
    size_t reduction = choose(3);
    spawn(reduce_by, &reduction);
    REQUIRE_OK(creel_semaphore_release(world.semaphore, 3));
    dawdle();
    if (!one_in(4))
        quit(quitter);
    join_all();
    REQUIRE(world.quitter_status == CREEL_OK || world.quitter_status == CREEL_CANCELLED ||
            (world.quitter_status == CREEL_INVALID && reduction == 2));
    REQUIRE_EQ(creel_semaphore_available(world.semaphore), 3 - reduction);
    creel_semaphore_destroy(world.semaphore);
    creel_event_destroy(world.stop);
}

/* One permit a second. */
static void create_limiter(void)
{
    world.burst = 1 + choose(2);
    world.granted = 0;
    world.start = creel_now();
    REQUIRE_OK(creel_event_create(&world.stop));
    REQUIRE_OK(creel_limiter_create(&world.limiter, 1, creel_ns(CREEL_SECOND), world.burst));
}

static void create_empty_limiter(void)
{
    create_limiter();
    REQUIRE_OK(creel_limiter_acquire(world.limiter, world.burst, CREEL_NOWAIT));
    world.granted = world.burst;
}

static void destroy_limiter(void)
{
    join_all();
    creel_limiter_destroy(world.limiter);
    creel_event_destroy(world.stop);
}

static int64_t time_for(size_t permits)
{
    return world.start + (permits > world.burst ? (int64_t)(permits - world.burst) : 0) * CREEL_SECOND;
}

static void count_grant(size_t permits)
{
    world.granted += permits;
    REQUIRE(creel_now() >= time_for(world.granted));
}

static void acquire_somehow(void *stop)
{
    creel_stop_on(stop);
    for (unsigned rounds = 1 + choose(2); rounds > 0; rounds--) {
        const size_t permits = 1 + choose((unsigned)world.burst);
        creel_status status;
        if (one_in(4)) {
            int64_t when = 0;
            status = creel_limiter_reserve(world.limiter, permits, &when);
            sleep_until(when);
        } else {
            status = creel_limiter_acquire(world.limiter, permits,
                                           one_in(2) ? CREEL_FOREVER : creel_ms(700 * choose(4)));
        }
        if (status == CREEL_OK)
            count_grant(permits);
        else
            REQUIRE(status == CREEL_TIMEOUT || status == CREEL_CLOSED || (stop && status == CREEL_CANCELLED));
    }
}

SCENARIO(limiter_never_exceeds_its_rate)
{
    create_limiter();
    actor *first = spawn(acquire_somehow, world.stop);
    for (unsigned others = 1 + choose(2); others > 0; others--)
        spawn(acquire_somehow, NULL);
    sleep_until(world.start + CREEL_SECOND / 2 * choose(5));
    if (one_in(4))
        creel_limiter_close(world.limiter);
    if (one_in(2)) /* the same rate, spelt another way */
        creel_limiter_set_rate(world.limiter, 3, creel_ns(3 * CREEL_SECOND), world.burst);
    quit(first);
    destroy_limiter();
}

static void acquire_punctually(void *stop)
{
    creel_stop_on(stop);
    const creel_status status = creel_limiter_acquire(world.limiter, 1, CREEL_FOREVER);
    if (stop && status == CREEL_CANCELLED)
        return;
    REQUIRE_OK(status);
    require_punctual(time_for(++world.granted));
}

/* Those behind a waiter that gives up move up, so each permit is used as soon as it exists. */
SCENARIO(limiter_wastes_no_permit)
{
    create_empty_limiter();
    actor *waiters[5];
    const size_t quitter = choose(COUNT_OF(waiters));
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = spawn(acquire_punctually, i == quitter ? world.stop : NULL);
    maybe_await_quiet();
    if (one_in(2))
        sleep_until(world.start + CREEL_SECOND * choose(3));
    quit(waiters[quitter]);
    destroy_limiter();
}

typedef struct {
    creel_timeout timeout;
    int64_t due; /* set once the others are in line. 0: any time */
    actor *thread;
} turn;

static void await_turn(void *ctx)
{
    const turn *own = ctx;
    REQUIRE_OK(creel_limiter_acquire(world.limiter, 1, own->timeout));
    if (own->due != 0)
        require_punctual(own->due);
}

static void line_up(turn *turns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        turns[i].thread = spawn(await_turn, &turns[i]);
        await_quiet();
    }
}

/* One waiter is cancelled and the next is stalled. The rest still go at their new times. */
SCENARIO(limiter_keeps_time_past_a_stalled_waiter)
{
    make_clock_patient();
    create_empty_limiter();
    turn turns[5];
    for (size_t i = 0; i < COUNT_OF(turns); i++)
        turns[i] = (turn){CREEL_FOREVER, time_for(world.burst + i), NULL};
    line_up(turns, COUNT_OF(turns));
    turn *stalled = &turns[1 + choose(2)];
    stalled->due = 0;
    freeze_soon(stalled->thread);
    cancel(turns[0].thread);
    join(turns[4].thread);
    thaw(stalled->thread);
    destroy_limiter();
}

/* They go in the order that they came, even one whose timeout was too short at the old rate. */
SCENARIO(limiter_serves_waiters_in_order_at_a_new_rate)
{
    make_clock_patient();
    create_empty_limiter();
    const int64_t interval = one_in(2) ? CREEL_SECOND / 5 : 2 * CREEL_SECOND;
    turn turns[4];
    for (size_t i = 0; i < COUNT_OF(turns); i++) {
        const bool is_hasty = interval < CREEL_SECOND && one_in(3);
        turns[i] =
            (turn){is_hasty ? creel_ms(900) : CREEL_FOREVER, world.start + (int64_t)(i + 1) * interval, NULL};
    }
    line_up(turns, COUNT_OF(turns));
    /* What was earned while they lined up is worth less time at a faster rate, and more at a slower. */
    for (size_t i = 0; i < COUNT_OF(turns); i++)
        turns[i].due -= CLOCK_SLACK / 2;
    REQUIRE_OK(creel_limiter_set_rate(world.limiter, 1, creel_ns(interval), 1));
    destroy_limiter();
}

static void close_limiter(void *limiter)
{
    creel_limiter_close(limiter);
}

SCENARIO(limiter_close_wakes_at_once)
{
    create_limiter();
    spawn(close_limiter, world.limiter);
    creel_status status;
    do {
        status = creel_limiter_acquire(world.limiter, 1, CREEL_FOREVER);
    } while (status == CREEL_OK);
    REQUIRE_STATUS(status, CREEL_CLOSED);
    require_punctual(world.start);
    creel_limiter_destroy(world.limiter);
    creel_event_destroy(world.stop);
}
