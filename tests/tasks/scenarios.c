/* Races between the start, end and cancelling of tasks, and the calls on their pool. */
#include "base/thread.h"
#include "proof/explorer/fixtures.h"
#include "tasks/invariants.h"

#include <errno.h>

enum { MOST_TASKS = 4 };

/* A task, and all that has happened to it. */
typedef struct traced {
    creel_future *future; /* NULL if it has none */
    creel_event *gate;    /* what it waits for, if anything */
    struct traced *child; /* what it submits and waits for, if anything */
    bool is_deep;         /* what it calls back goes to a temporary thread */
    bool is_accepted, has_done, was_unstarted;
    unsigned runs, drops, dones;
    creel_status status; /* what `run` returned */
} traced;

static creel_pool *pool;
static traced tasks[MOST_TASKS];
static creel_event *gate, *stop;
static unsigned workers_started, workers_stopped;

static creel_status submit_traced(traced *task, bool has_future, creel_timeout timeout);

/* As if the thread were in a chain of callbacks that had begun far up its stack. */
static void feign_deep_stack(void)
{
    creel_self.stack.chain_start = (uintptr_t)__builtin_frame_address(0) + (64 << 20);
}

static creel_status run_traced(void *result, void *ctx)
{
    traced *task = ctx;
    const uintptr_t chain_start = creel_self.stack.chain_start;
    REQUIRE(task->runs++ == 0 && task->drops == 0);
    yield();
    require_sound_pool(pool);
    if (task->is_deep)
        feign_deep_stack();
    if (task->gate)
        task->status = creel_event_wait(task->gate, CREEL_FOREVER);
    if (task->child && (task->status = submit_traced(task->child, true, CREEL_FOREVER)) == CREEL_OK) {
        task->status = creel_future_get(task->child->future, NULL, CREEL_FOREVER);
        REQUIRE_EQ(task->child->drops, 1);
    }
    creel_self.stack.chain_start = chain_start;
    if (result && task->status == CREEL_OK)
        *(item *)result = item_new(1);
    return task->status;
}

static void drop_traced(void *ctx)
{
    traced *task = ctx;
    yield();
    REQUIRE(!creel_stop_requested());
    if (task->future)
        REQUIRE_STATUS(creel_future_wait(task->future, CREEL_NOWAIT), CREEL_TIMEOUT);
    task->drops++;
}

static void note_done(creel_future *future, void *ctx)
{
    traced *task = ctx;
    yield();
    REQUIRE_EQ(task->drops, 1);
    REQUIRE_OK(creel_future_wait(future, CREEL_NOWAIT));
    task->dones++;
}

static creel_status submit_traced(traced *task, bool has_future, creel_timeout timeout)
{
    const creel_task given = {run_traced, task, drop_traced, has_future ? item_type() : NULL, {NULL}};
    const creel_status status = creel_pool_submit(pool, &given, has_future ? &task->future : NULL, timeout);
    task->is_accepted = status == CREEL_OK;
    if (task->future && one_in(2)) {
        task->has_done = true;
        REQUIRE_OK(creel_future_on_done(task->future, note_done, task));
    }
    return status;
}

static void note_start(void *ctx)
{
    (void)ctx;
    workers_started++;
}

static void note_stop(void *ctx)
{
    (void)ctx;
    yield();
    workers_stopped++;
}

static void begin(size_t threads, size_t capacity)
{
    memset(tasks, 0, sizeof tasks);
    workers_started = workers_stopped = 0;
    REQUIRE_OK(creel_event_create(&gate));
    REQUIRE_OK(creel_event_create(&stop));
    const creel_pool_options options = {
        .threads = threads, .capacity = capacity, .on_start = note_start, .on_stop = note_stop};
    REQUIRE_OK(creel_pool_create(&pool, &options));
}

static void destroy_pool(void)
{
    creel_pool_destroy(pool);
    pool = NULL;
    REQUIRE_EQ(workers_started, workers_stopped);
    for (const traced *task = tasks; task < tasks + MOST_TASKS; task++) {
        REQUIRE_EQ(task->drops, task->is_accepted);
        REQUIRE_EQ(task->dones, task->has_done);
    }
}

static void require_counted(void)
{
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    REQUIRE(stats.waiting == 0 && stats.running == 0);
    require_sound_pool(pool);
    for (const traced *task = tasks; task < tasks + MOST_TASKS; task++) {
        if (!task->is_accepted)
            continue;
        REQUIRE(task->drops == 1 && task->dones == task->has_done);
        stats.submitted--;
        if (task->runs == 0 || task->status == CREEL_CANCELLED)
            stats.cancelled--;
        else if (task->status == CREEL_OK)
            stats.succeeded--;
        else
            stats.failed--;
    }
    REQUIRE(stats.submitted == 0 && stats.succeeded == 0 && stats.failed == 0 && stats.cancelled == 0);
}

/* The scenario has joined its own threads. */
static void end(void)
{
    if (pool) {
        require_counted();
        destroy_pool();
    }
    for (const traced *task = tasks; task < tasks + MOST_TASKS; task++) {
        REQUIRE(!task->was_unstarted || task->runs == 0);
        if (task->future)
            REQUIRE_STATUS(creel_future_get(task->future, NULL, CREEL_NOWAIT),
                           task->runs ? task->status : CREEL_CANCELLED);
        creel_future_release(task->future);
    }
    creel_event_destroy(gate);
    creel_event_destroy(stop);
}

static void cancel_traced(void *ctx)
{
    traced *task = ctx;
    dawdle();
    if (!creel_future_cancel(task->future))
        return;
    REQUIRE(!task->was_unstarted && task->drops == 1);
    task->was_unstarted = true;
}

static void cancel_pool(void *ctx)
{
    (void)ctx;
    dawdle();
    REQUIRE_OK(creel_pool_cancel(pool));
    require_sound_pool(pool);
}

static void resize_pool(void *ctx)
{
    (void)ctx;
    dawdle();
    const creel_status status = creel_pool_resize(pool, 1 + choose(3));
    REQUIRE(status == CREEL_OK || (status == CREEL_SYSTEM && errno == EAGAIN));
    require_sound_pool(pool);
}

/* If the first task waits, only its cancel can end it. The cancel must not reach the task that follows. */
SCENARIO(pool_cancel_against_start_and_finish)
{
    begin(1 + choose(2), 0);
    tasks[0].gate = one_in(2) ? gate : NULL;
    REQUIRE_OK(submit_traced(&tasks[0], true, CREEL_NOWAIT));
    actor *first = spawn(cancel_traced, &tasks[0]);
    actor *second = spawn(cancel_traced, &tasks[0]);
    tasks[1].gate = stop;
    REQUIRE_OK(submit_traced(&tasks[1], one_in(2), CREEL_NOWAIT));
    join(first);
    join(second);
    creel_event_set(stop);
    end();
    REQUIRE(tasks[1].runs == 1 && tasks[1].status == CREEL_OK);
}

/* Futures outlive the pool, so their cancels need not have returned. */
SCENARIO(pool_cancel_against_destroy)
{
    begin(1, 0);
    actor *cancellers[2];
    for (size_t i = 0; i < 2; i++) {
        tasks[i].gate = one_in(2) ? gate : NULL;
        REQUIRE_OK(submit_traced(&tasks[i], true, CREEL_NOWAIT));
        cancellers[i] = spawn(cancel_traced, &tasks[i]);
    }
    destroy_pool();
    join(cancellers[0]);
    join(cancellers[1]);
    end();
}

SCENARIO(pool_cancel_against_resize)
{
    begin(1 + choose(2), 0);
    if (one_in(3))
        refuse_threads(choose(3));
    actor *others[] = {spawn(resize_pool, NULL), spawn(resize_pool, NULL), NULL};
    for (size_t i = 0; i < 3; i++)
        REQUIRE_OK(submit_traced(&tasks[i], i != 1, CREEL_NOWAIT));
    others[2] = spawn(one_in(2) ? cancel_pool : cancel_traced, &tasks[2]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        join(others[i]);
    allow_threads();
    await_settled();
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    REQUIRE_EQ(workers_started - workers_stopped, stats.threads);
    end();
}

static void submit_until_closed(void *task)
{
    const creel_status status = submit_traced(task, one_in(2), CREEL_FOREVER);
    REQUIRE(status == CREEL_OK || status == CREEL_CLOSED);
}

/* No task ends unless it is stopped, so none may start unseen by the cancel. */
SCENARIO(pool_cancel_of_everything)
{
    begin(1 + choose(2), choose(3));
    tasks[0].child = &tasks[3];
    tasks[0].is_deep = one_in(3);
    tasks[1].gate = tasks[2].gate = tasks[3].gate = gate;
    REQUIRE_OK(submit_traced(&tasks[0], true, CREEL_NOWAIT));
    actor *others[] = {spawn(submit_until_closed, &tasks[1]), spawn(submit_until_closed, &tasks[2]),
                       spawn(one_in(2) ? cancel_pool : cancel_traced, &tasks[0])};
    maybe_await_quiet();
    cancel_pool(NULL);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        join(others[i]);
    end();
}

/* The parent's cancel ends its descendants first, whether they run in its own thread, in a temporary one or
 * in another worker. */
SCENARIO(pool_cancel_of_a_parent)
{
    begin(1 + choose(2), 1);
    tasks[0].child = &tasks[1];
    tasks[1].child = &tasks[2];
    tasks[2].gate = gate;
    tasks[0].is_deep = one_in(3);
    tasks[1].is_deep = one_in(3);
    if (one_in(4))
        refuse_threads(choose(2));
    REQUIRE_OK(submit_traced(&tasks[0], true, CREEL_NOWAIT));
    maybe_await_quiet();
    cancel_traced(&tasks[0]);
    REQUIRE_STATUS(creel_future_get(tasks[0].future, NULL, CREEL_FOREVER), CREEL_CANCELLED);
    allow_threads();
    end();
}

static void cancel_once_submitted(void *ctx)
{
    traced *task = ctx;
    await_flag(&task->is_accepted);
    cancel_traced(task);
}

SCENARIO(pool_cancel_of_an_awaited_child)
{
    begin(1 + choose(2), 1);
    tasks[0].child = &tasks[1];
    tasks[1].gate = one_in(2) ? gate : NULL;
    actor *canceller = spawn(cancel_once_submitted, &tasks[1]);
    REQUIRE_OK(submit_traced(&tasks[0], one_in(2), CREEL_NOWAIT));
    join(canceller);
    end();
    REQUIRE_EQ(tasks[0].status, tasks[1].runs ? tasks[1].status : CREEL_CANCELLED);
}

static void submit_or_give_up(void *task)
{
    creel_stop_on(stop);
    const creel_status status = submit_traced(task, one_in(2), one_in(3) ? creel_ms(100) : CREEL_FOREVER);
    REQUIRE(status == CREEL_OK || status == CREEL_CANCELLED || status == CREEL_FULL);
}

static void submit_patiently(void *task)
{
    REQUIRE_OK(submit_traced(task, one_in(2), CREEL_FOREVER));
}

/* A submitter that is woken for the one place, and then gives up, must pass it on at once, and
 * not leave the other to wait for its alarm. */
SCENARIO(pool_submitter_that_gives_up)
{
    begin(1, 1);
    tasks[0].gate = gate;
    REQUIRE_OK(submit_traced(&tasks[0], one_in(2), CREEL_NOWAIT));
    actor *quitter = spawn(submit_or_give_up, &tasks[1]);
    maybe_await_quiet();
    actor *patient = spawn(submit_patiently, &tasks[2]);
    maybe_await_quiet();
    creel_event_set(gate);
    dawdle();
    if (one_in(2))
        creel_event_set(stop);
    else
        cancel(quitter);
    join(quitter);
    await_quiet();
    REQUIRE(has_finished(patient) || !clock_is_patient());
    join(patient);
    end();
}

static void wait_under_stop(void *ctx)
{
    const traced *task = ctx;
    creel_stop_on(one_in(4) ? NULL : stop);
    item value = 0;
    const unsigned way = choose(3);
    const creel_status status = way == 0   ? creel_pool_join(pool, CREEL_FOREVER)
                                : way == 1 ? creel_future_wait(task->future, CREEL_FOREVER)
                                           : creel_future_get(task->future, &value, CREEL_FOREVER);
    if (status == CREEL_CANCELLED) {
        REQUIRE(creel_stop_requested() && value == 0);
        return;
    }
    REQUIRE(status == CREEL_OK && task->drops == 1);
    REQUIRE(way != 0 || task->dones == task->has_done);
    REQUIRE(way != 2 || item_release(value) == 1);
}

SCENARIO(pool_stop_against_the_end_of_a_task)
{
    begin(1, 0);
    tasks[0].gate = gate;
    REQUIRE_OK(submit_traced(&tasks[0], true, CREEL_NOWAIT));
    actor *waiters[] = {spawn(wait_under_stop, &tasks[0]), spawn(wait_under_stop, &tasks[0])};
    maybe_await_quiet();
    const bool stops_first = one_in(2);
    creel_event_set(stops_first ? stop : gate);
    if (one_in(3))
        cancel(waiters[0]);
    creel_event_set(stops_first ? gate : stop);
    join(waiters[0]);
    join(waiters[1]);
    end();
}

static actor *last_worker;

static creel_status name_worker(void *result, void *ctx)
{
    (void)result, (void)ctx;
    last_worker = actor_of(pthread_self());
    return CREEL_OK;
}

/* A frozen worker may hold the one task that it had started. The others go to other workers. */
SCENARIO(pool_stalled_worker)
{
    make_clock_patient();
    begin(2 + choose(2), 0);
    REQUIRE_OK(creel_pool_submit(pool, &(creel_task){.run = name_worker}, NULL, CREEL_NOWAIT));
    REQUIRE_OK(creel_pool_join(pool, CREEL_FOREVER));
    if (one_in(2))
        await_settled();
    freeze_soon(last_worker);
    const size_t count = 1 + choose(MOST_TASKS);
    for (size_t i = 0; i < count; i++) {
        REQUIRE_OK(submit_traced(&tasks[i], false, CREEL_NOWAIT));
        if (one_in(2))
            await_settled();
    }
    await_settled();
    creel_pool_stats stats;
    REQUIRE_OK(creel_pool_get_stats(pool, &stats));
    REQUIRE(stats.waiting == 0 && stats.running <= 1);
    thaw(last_worker);
    destroy_pool();
    end();
}

SCENARIO(pool_stalled_submitter)
{
    make_clock_patient();
    begin(1, 1);
    tasks[0].gate = gate;
    REQUIRE_OK(submit_traced(&tasks[0], false, CREEL_NOWAIT));
    actor *stalled = spawn(submit_patiently, &tasks[1]);
    await_quiet();
    actor *other = spawn(submit_patiently, &tasks[2]);
    maybe_await_quiet();
    freeze_soon(stalled);
    creel_event_set(gate);
    await_settled();
    REQUIRE(has_finished(other));
    thaw(stalled);
    join(stalled);
    join(other);
    end();
}

/* A submit that is willing to wait may overtake a sleeping one only until that has waited a millisecond, and
 * has been woken in vain. */
SCENARIO(pool_submitter_is_not_starved)
{
    make_clock_patient();
    begin(1, 1);
    tasks[0].gate = gate;
    REQUIRE_OK(submit_traced(&tasks[0], true, CREEL_NOWAIT));
    actor *sleeper = spawn(submit_patiently, &tasks[1]);
    sleep_until(creel_now() + 5 * CREEL_MILLISECOND);
    creel_event_set(gate);
    REQUIRE_OK(creel_future_wait(tasks[0].future, CREEL_FOREVER));
    tasks[2].gate = stop;
    const bool overtook = submit_traced(&tasks[2], true, CREEL_NOWAIT) == CREEL_OK && !tasks[1].drops;
    await_quiet();
    creel_event_set(stop);
    if (overtook) {
        REQUIRE_OK(creel_future_wait(tasks[2].future, CREEL_FOREVER));
        REQUIRE_OK(submit_traced(&tasks[3], false, CREEL_FOREVER));
        REQUIRE_EQ(tasks[1].drops, 1);
    }
    join(sleeper);
    end();
}

/* No task ends, so each needs a worker of its own, however few wake-ups the submits sent. */
SCENARIO(pool_wakes_a_worker_for_each_task)
{
    make_clock_patient();
    begin(MOST_TASKS, 0);
    await_settled();
    for (size_t i = 0; i < MOST_TASKS; i++) {
        tasks[i].gate = gate;
        REQUIRE_OK(submit_traced(&tasks[i], one_in(2), CREEL_NOWAIT));
    }
    await_quiet();
    for (size_t i = 0; i < MOST_TASKS; i++)
        REQUIRE_EQ(tasks[i].runs, 1);
    creel_event_set(gate);
    end();
}

static unsigned done_calls;

static void count_done(creel_future *future, void *ctx)
{
    (void)ctx;
    yield();
    REQUIRE_OK(creel_future_wait(future, CREEL_NOWAIT));
    done_calls++;
}

static void set_borrowed(void *future)
{
    REQUIRE_OK(creel_future_set(future, &(item){item_new(1)}));
}

/* The setter has no reference of its own, and the waiter releases the only one as soon as it can. */
SCENARIO(future_released_while_it_is_being_set)
{
    creel_future *future;
    done_calls = 0;
    REQUIRE_OK(creel_future_create(&future, item_type()));
    actor *setter = spawn(set_borrowed, future);
    const unsigned added = choose(3);
    for (unsigned i = 0; i < added; i++)
        REQUIRE_OK(creel_future_on_done(future, count_done, NULL));
    REQUIRE_OK(creel_future_wait(future, CREEL_FOREVER));
    creel_future_release(future);
    join(setter);
    REQUIRE_EQ(done_calls, added);
}

static void add_done_and_release(void *future)
{
    REQUIRE_OK(creel_future_on_done(future, count_done, NULL));
    if (one_in(3))
        creel_future_cancel(future);
    creel_future_release(future);
}

SCENARIO(future_last_release_calls_each_done)
{
    creel_future *future;
    done_calls = 0;
    REQUIRE_OK(creel_future_create(&future, NULL));
    actor *other = spawn(add_done_and_release, creel_future_retain(future));
    add_done_and_release(future);
    join(other);
    REQUIRE_EQ(done_calls, 2);
}
