/* One thread holds the turn, and only that thread touches anything here. At each step it picks who is next,
 * and makes system calls only if that is another thread. Threads are kept from one schedule to the next,
 * except one that was sent a cancellation, which cannot be taken back.
 *
 * The turn is passed through a bare futex because that is no cancellation point: a pending pthread_cancel
 * acts only where it would in the library that ships. */
#include "scheduler.h"

#include "choice.h"
#include "seams.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STEP_LIMIT = 1000000, STACK_SIZE = 1 << 20 };

struct actor {
    pthread_t thread;
    bool has_thread;
    atomic_int turn;

    void (*run)(void *ctx); /* NULL tells an idle thread to end */
    void *ctx;
    bool live;
    bool returned;
    bool cancel_requested;

    const char *what;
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
} schedule;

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

static bool can_run(const actor *candidate)
{
    return candidate->live && (candidate->ready == NULL || candidate->deadline <= schedule.time ||
                               candidate->ready(candidate->ready_ctx));
}

static unsigned runnable_actors(void)
{
    unsigned runnable = 0;
    for (unsigned i = 0; i < schedule.spawned; i++)
        runnable |= (unsigned)can_run(&actors[i]) << i;
    return runnable;
}

static bool jump_to_next_deadline(void)
{
    int64_t next = NO_DEADLINE;
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (actors[i].live && actors[i].deadline > schedule.time && actors[i].deadline < next)
            next = actors[i].deadline;
    }
    if (next == NO_DEADLINE)
        return false;
    schedule.time = next;
    return true;
}

static _Noreturn void report_deadlock(void)
{
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (actors[i].live)
            fprintf(stderr, "thread %u is blocked at: %s\n", i, actors[i].what);
    }
    fail("no thread can run: a deadlock or a lost wake-up");
}

static actor *pick_next(void)
{
    if (schedule.jump_odds != 0 && one_in(schedule.jump_odds))
        jump_to_next_deadline();
    unsigned runnable = runnable_actors();
    if (runnable == 0) {
        if (!jump_to_next_deadline())
            report_deadlock();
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

void scheduler_await(const char *what, bool (*ready)(const void *ctx), const void *ctx, int64_t deadline)
{
    if (++schedule.steps > STEP_LIMIT)
        fail("no end after %d steps: a livelock", STEP_LIMIT);
    actor *self = &actors[schedule.running];
    self->what = what;
    self->ready = ready;
    self->ready_ctx = ctx;
    self->deadline = deadline;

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

/* The outermost cleanup handler, so a cancelled thread keeps the turn through all of the library's. */
static void finish(void *ctx)
{
    actor *self = ctx;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    seams_require_unlocked("a thread ended");
    self->live = false;
    give_turn(pick_next());
}

static void play(actor *self)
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
        play(self);
    return NULL;
}

static void start_thread(actor *idle)
{
    pthread_attr_t attributes;
    REQUIRE(pthread_attr_init(&attributes) == 0);
    REQUIRE(pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0);
    REQUIRE(pthread_create(&idle->thread, &attributes, thread_main, idle) == 0);
    pthread_attr_destroy(&attributes);
    idle->has_thread = true;
}

static void end_thread(actor *idle)
{
    idle->run = NULL;
    if (idle->returned)
        give_turn(idle);
    REQUIRE(pthread_join(idle->thread, NULL) == 0);
    idle->has_thread = false;
}

static actor *enlist(void)
{
    REQUIRE(schedule.spawned < MAX_ACTORS);
    actor *recruit = &actors[schedule.spawned++];
    recruit->live = true;
    recruit->returned = false;
    recruit->cancel_requested = false;
    recruit->ready = NULL;
    recruit->deadline = NO_DEADLINE;
    return recruit;
}

actor *spawn(void (*run)(void *ctx), void *ctx)
{
    actor *recruit = enlist();
    recruit->run = run;
    recruit->ctx = ctx;
    if (!recruit->has_thread)
        start_thread(recruit);
    return recruit;
}

static bool has_finished(const void *ctx)
{
    const actor *other = ctx;
    return !other->live;
}

bool join(actor *other)
{
    scheduler_await("join", has_finished, other, NO_DEADLINE);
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

void scheduler_run(void (*scenario)(void), bool trace)
{
    schedule.spawned = 0;
    schedule.running = 0;
    schedule.steps = 0;
    schedule.trace = trace;
    schedule.time = CREEL_SECOND;
    schedule.jump_odds = one_in(2) ? 0 : 4U << choose(4);

    enlist();
    seams_reset_thread();
    scenario();
    join_all();
    seams_require_unlocked("the scenario ended");

    for (unsigned i = 1; i < schedule.spawned; i++) {
        if (actors[i].cancel_requested)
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

static bool others_are_blocked(const void *ctx)
{
    for (unsigned i = 0; i < schedule.spawned; i++) {
        if (&actors[i] != ctx && can_run(&actors[i]))
            return false;
    }
    return true;
}

void await_quiet(void)
{
    scheduler_await("await quiet", others_are_blocked, &actors[schedule.running], NO_DEADLINE);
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
