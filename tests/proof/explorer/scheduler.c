/* One thread holds the turn, and only that thread touches anything here. At each step it picks who is next,
 * and makes system calls only if that is another thread. Threads are kept from one schedule to the next,
 * except one that was sent a cancellation, which cannot be taken back, and one that the library started.
 *
 * The turn is passed through a bare futex because that is no cancellation point: a pending pthread_cancel
 * acts only where it would in the library that ships. */
#include "scheduler.h"

#include "choice.h"
#include "seams.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STEP_LIMIT = 1000000, STACK_SIZE = 1 << 20, SETTLING_ROUNDS = 24 };

#define LONGEST_SETTLING_TIMER (500 * CREEL_MILLISECOND)

WRAPS(pthread_create, create_library_thread, real_create);
WRAPS(pthread_join, join_library_thread, real_join);
REPLACES(pthread_detach, detach_library_thread);

struct actor {
    pthread_t thread;
    bool has_thread;
    atomic_int turn;

    void (*run)(void *ctx); /* NULL tells an idle thread to end */
    void *ctx;
    bool live;
    bool returned;
    bool cancel_requested;

    void *(*library_start)(void *ctx); /* NULL unless the library started this thread */
    void *library_ctx, *library_result;

    enum { RUNS_FREELY, FREEZES_AT_A_STEP, FREEZES_IN_A_WAIT, FROZEN } freezing;
    unsigned chances_before_freezing;

    const char *what;
    bool is_napping;
    bool is_urgent;                 /* see scheduler_urgent_step */
    bool (*ready)(const void *ctx); /* NULL unless it waits for something */
    const void *ready_ctx;
    int64_t deadline;
};

static actor actors[MAX_ACTORS];

static struct {
    unsigned spawned; /* the scenario's own thread included */
    unsigned running;
    unsigned steps;
    bool trace;
    int64_t time;
    unsigned jump_odds; /* 0: the clock is patient */
    unsigned threads_granted;
} schedule;

static unsigned number_of(const actor *numbered)
{
    return (unsigned)(numbered - actors);
}

static void give_turn(actor *next)
{
    atomic_store(&next->turn, 1);
    syscall(SYS_futex, &next->turn, FUTEX_WAKE_PRIVATE, 1);
}

static void take_turn(actor *self)
{
    while (!atomic_exchange(&self->turn, 0))
        syscall(SYS_futex, &self->turn, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static bool is_active(const actor *candidate)
{
    return candidate->live && candidate->freezing != FROZEN;
}

static bool can_run(const actor *candidate)
{
    return is_active(candidate) && (candidate->ready == NULL || candidate->deadline <= schedule.time ||
                                    candidate->ready(candidate->ready_ctx));
}

static unsigned runnable_actors(void)
{
    unsigned runnable = 0;
    for (unsigned i = 0; i < schedule.spawned; i++)
        runnable |= (unsigned)can_run(&actors[i]) << i;
    return runnable;
}

static int64_t next_deadline(void)
{
    int64_t next = NO_DEADLINE;
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (is_active(&actors[i]) && actors[i].deadline > schedule.time && actors[i].deadline < next)
            next = actors[i].deadline;
    }
    return next;
}

static bool jump_to_next_deadline(void)
{
    const int64_t next = next_deadline();
    if (next == NO_DEADLINE)
        return false;
    schedule.time = next;
    return true;
}

void scheduler_describe(void)
{
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (actors[i].live && i != schedule.running)
            fprintf(stderr, "thread %u is %s: %s\n", i,
                    is_frozen(&actors[i]) ? "frozen before" : "waiting to", actors[i].what);
    }
}

static actor *pick_next(void)
{
    if (schedule.jump_odds != 0 && one_in(schedule.jump_odds))
        jump_to_next_deadline();
    unsigned runnable = runnable_actors();
    if (runnable == 0) {
        if (!jump_to_next_deadline())
            fail("no thread can run, after \"%s\": a deadlock or a lost wake-up",
                 actors[schedule.running].what);
        runnable = runnable_actors();
    }
    schedule.running = choice_of_actor(runnable, schedule.running);
    return &actors[schedule.running];
}

static void trace_step(const char *what)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    fprintf(stderr, "%12" PRId64 " ns %*s%u: %s\n", schedule.time, (int)schedule.running * 12, "",
            schedule.running, what);
    pthread_setcancelstate(state, NULL);
}

static void consider_freezing(actor *candidate)
{
    const unsigned number = number_of(candidate);
    if (candidate->freezing == RUNS_FREELY || candidate->is_urgent || seams_holds_mutex(number))
        return;
    if (candidate->freezing == FREEZES_IN_A_WAIT && !seams_is_waiting(number))
        return;
    if (candidate->chances_before_freezing-- == 0)
        candidate->freezing = FROZEN;
}

void scheduler_await(const char *what, bool (*ready)(const void *ctx), const void *ctx, int64_t deadline)
{
    if (++schedule.steps > STEP_LIMIT)
        fail("no end after %d steps: a livelock", STEP_LIMIT);
    actor *self = &actors[schedule.running];
    self->what = what;
    self->ready = ready;
    self->ready_ctx = ctx;
    self->deadline = deadline;
    consider_freezing(self);

    actor *next = pick_next();
    if (next != self) {
        give_turn(next);
        take_turn(self);
    }
    if (schedule.trace)
        trace_step(what);
}

void scheduler_step(const char *what)
{
    scheduler_await(what, NULL, NULL, NO_DEADLINE);
}

void scheduler_urgent_step(const char *what)
{
    actor *self = &actors[schedule.running];
    self->is_urgent = true;
    scheduler_step(what);
    self->is_urgent = false;
}

/* The outermost cleanup handler, so a cancelled thread keeps the turn through all of the library's. */
static void finish(void *ctx)
{
    actor *self = ctx;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    seams_require_unlocked("a thread ended");
    self->live = false;
    give_turn(pick_next());
}

static void run_actor(actor *self)
{
    seams_reset_thread();
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_cleanup_push(finish, self);
    self->run(self->ctx);
    self->returned = true;
    pthread_cleanup_pop(1);
}

static void *thread_main(void *ctx)
{
    actor *self = ctx;
    for (take_turn(self); self->run != NULL; take_turn(self))
        run_actor(self);
    return NULL;
}

static void start_thread(actor *idle)
{
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0);
    REQUIRE(real_create(&idle->thread, &attributes, thread_main, idle) == 0);
    pthread_attr_destroy(&attributes);
    idle->has_thread = true;
}

static void end_thread(actor *idle)
{
    idle->run = NULL;
    if (idle->returned)
        give_turn(idle);
    REQUIRE(real_join(idle->thread, NULL) == 0);
    idle->has_thread = false;
}

static actor *add_actor(void)
{
    REQUIRE(schedule.spawned < MAX_ACTORS);
    actor *added = &actors[schedule.spawned++];
    added->live = true;
    added->returned = false;
    added->cancel_requested = false;
    added->library_start = NULL;
    added->freezing = RUNS_FREELY;
    added->what = "start";
    added->ready = NULL;
    added->deadline = NO_DEADLINE;
    return added;
}

actor *spawn(void (*run)(void *ctx), void *ctx)
{
    actor *added = add_actor();
    added->run = run;
    added->ctx = ctx;
    if (!added->has_thread)
        start_thread(added);
    return added;
}

bool has_finished(const actor *other)
{
    return !other->live;
}

static bool is_joinable(const void *other)
{
    return has_finished(other);
}

bool join(actor *other)
{
    scheduler_await("join", is_joinable, other, NO_DEADLINE);
    return !other->returned;
}

static bool others_have_finished(const void *ctx)
{
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (&actors[i] != ctx && actors[i].live)
            return false;
    }
    return true;
}

void join_all(void)
{
    scheduler_await("join", others_have_finished, &actors[schedule.running], NO_DEADLINE);
}

void cancel(actor *other)
{
    scheduler_step("cancel");
    if (other->live) {
        other->cancel_requested = true;
        REQUIRE(pthread_cancel(other->thread) == 0);
    }
}

static void run_library_thread(void *ctx)
{
    actor *self = ctx;
    self->library_result = self->library_start(self->library_ctx);
}

/* It gets a new thread, because the library expects its thread-local variables to be fresh. */
int create_library_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                          void *ctx)
{
    (void)attributes;
    scheduler_step("start a thread");
    if (schedule.threads_granted == 0)
        return EAGAIN;
    schedule.threads_granted--;
    REQUIRE(schedule.spawned < MAX_ACTORS);
    actor *added = &actors[schedule.spawned];
    if (added->has_thread)
        end_thread(added);
    spawn(run_library_thread, added);
    added->library_start = start;
    added->library_ctx = ctx;
    *thread = added->thread;
    scheduler_step("go on, having started a thread");
    return 0;
}

actor *actor_of(pthread_t thread)
{
    for (unsigned i = 1; i < schedule.spawned; i++) {
        if (pthread_equal(actors[i].thread, thread))
            return &actors[i];
    }
    fail("no such thread was started in this schedule");
}

int join_library_thread(pthread_t thread, void **result)
{
    actor *other = actor_of(thread);
    join(other);
    if (result)
        *result = other->library_result;
    return 0;
}

/* The scheduler joins every thread itself, when the schedule ends. */
int detach_library_thread(pthread_t thread)
{
    (void)thread;
    return 0;
}

void refuse_threads(unsigned granted)
{
    schedule.threads_granted = granted;
}

void allow_threads(void)
{
    schedule.threads_granted = UINT_MAX;
}

/* Waits get half of the freezes, since that is where a thread is given what others could have used. */
void freeze_soon(actor *other)
{
    const bool in_a_wait = one_in(2);
    other->freezing = in_a_wait ? FREEZES_IN_A_WAIT : FREEZES_AT_A_STEP;
    other->chances_before_freezing = choose(1U << choose(in_a_wait ? 3 : 5));
    if (number_of(other) != schedule.running)
        consider_freezing(other);
}

void thaw(actor *other)
{
    other->freezing = RUNS_FREELY;
}

bool is_frozen(const actor *other)
{
    return other->live && other->freezing == FROZEN;
}

bool is_frozen_in_a_wait(const actor *other)
{
    return is_frozen(other) && seams_is_waiting(number_of(other));
}

void scheduler_run(void (*scenario)(void), bool trace)
{
    schedule.spawned = 0;
    schedule.running = 0;
    schedule.steps = 0;
    schedule.trace = trace;
    schedule.time = CREEL_SECOND;
    schedule.jump_odds = one_in(2) ? 0 : 4U << choose(4);
    allow_threads();

    add_actor();
    seams_reset_thread();
    scenario();
    for (unsigned i = 1; i < schedule.spawned; i++)
        thaw(&actors[i]);
    join_all();
    seams_require_unlocked("the scenario ended");

    for (unsigned i = 1; i < schedule.spawned; i++) {
        if (actors[i].cancel_requested || actors[i].library_start)
            end_thread(&actors[i]);
    }
}

void scheduler_stop(void)
{
    for (unsigned i = 1; i < MAX_ACTORS; i++) {
        if (actors[i].has_thread)
            end_thread(&actors[i]);
    }
}

unsigned scheduler_self(void)
{
    return schedule.running;
}

bool scheduler_cancel_requested(unsigned number)
{
    return actors[number].cancel_requested;
}

int64_t scheduler_time(void)
{
    return schedule.time;
}

void scheduler_spend(int64_t ns)
{
    schedule.time += ns;
}

bool clock_is_patient(void)
{
    return schedule.jump_odds == 0;
}

void make_clock_patient(void)
{
    schedule.jump_odds = 0;
}

void require_punctual(int64_t when)
{
    if (schedule.time < when || (clock_is_patient() && schedule.time > when + CLOCK_SLACK))
        fail("woke at %" PRId64 " ns, not at %" PRId64, schedule.time, when);
}

void yield(void)
{
    scheduler_step("yield");
}

static bool is_set(const void *flag)
{
    return *(const bool *)flag;
}

void await_flag(const bool *flag)
{
    scheduler_await("await a flag", is_set, flag, NO_DEADLINE);
}

void sleep_until(int64_t when)
{
    static const bool never = false;
    scheduler_await("sleep", is_set, &never, when);
}

void scheduler_nap(int64_t ns)
{
    actor *self = &actors[schedule.running];
    self->is_napping = true;
    sleep_until(schedule.time + ns);
    self->is_napping = false;
}

static bool others_are_blocked(const void *ctx)
{
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (&actors[i] != ctx && (can_run(&actors[i]) || (is_active(&actors[i]) && actors[i].is_napping)))
            return false;
    }
    return true;
}

void await_quiet(void)
{
    scheduler_await("await quiet", others_are_blocked, &actors[schedule.running], NO_DEADLINE);
}

/* The rounds are limited because a waiter may renew its timer for as long as another is frozen. */
void await_settled(void)
{
    await_quiet();
    for (unsigned i = 0; i < SETTLING_ROUNDS && next_deadline() - schedule.time <= LONGEST_SETTLING_TIMER;
         i++) {
        jump_to_next_deadline();
        await_quiet();
    }
}

/* Any thread may ask on a waiter's behalf, and poll is a cancellation point. */
bool is_readable(int fd)
{
    struct pollfd request = {.fd = fd, .events = POLLIN};
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    REQUIRE(poll(&request, 1, 0) >= 0 && !(request.revents & POLLNVAL));
    pthread_setcancelstate(state, NULL);
    return request.revents & POLLIN;
}

static bool polls_readable(const void *fd)
{
    return is_readable(*(const int *)fd);
}

void await_readable(int fd)
{
    scheduler_await("poll", polls_readable, &fd, NO_DEADLINE);
}
