/* The semaphore's and the limiter's order of service, and the limiter's rate. */
#include "proof/explorer/fixtures.h"

static struct {
    creel_semaphore *semaphore;
    bool large_served;
    creel_limiter *limiter;
    int64_t start;
    size_t burst;
    size_t granted;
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

/* One permit a second. */
static void create_limiter(void)
{
    world.burst = 1 + choose(2);
    world.granted = 0;
    world.start = creel_now();
    REQUIRE_OK(creel_limiter_create(&world.limiter, 1, creel_ns(CREEL_SECOND), world.burst));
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

static void acquire_somehow(void *ctx)
{
    (void)ctx;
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
            REQUIRE(status == CREEL_TIMEOUT || status == CREEL_CLOSED);
    }
}

SCENARIO(limiter_never_exceeds_its_rate)
{
    create_limiter();
    actor *first = spawn(acquire_somehow, NULL);
    for (unsigned others = 1 + choose(2); others > 0; others--)
        spawn(acquire_somehow, NULL);
    sleep_until(world.start + CREEL_SECOND / 2 * choose(5));
    if (one_in(4))
        creel_limiter_close(world.limiter);
    else
        cancel(first);
    join_all();
    creel_limiter_destroy(world.limiter);
}

static void acquire_punctually(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_limiter_acquire(world.limiter, 1, CREEL_FOREVER));
    require_punctual(time_for(++world.granted));
}

/* Those behind a cancelled waiter move up, so each permit is used as soon as it exists. */
SCENARIO(limiter_wastes_no_permit)
{
    create_limiter();
    REQUIRE_OK(creel_limiter_acquire(world.limiter, world.burst, CREEL_NOWAIT));
    count_grant(world.burst);
    actor *waiters[3];
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiters[i] = spawn(acquire_punctually, NULL);
    maybe_await_quiet();
    cancel(waiters[choose(COUNT_OF(waiters))]);
    join_all();
    creel_limiter_destroy(world.limiter);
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
}
