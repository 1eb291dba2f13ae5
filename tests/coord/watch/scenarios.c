/* States that pass quickly, and the order in which listeners and subscribers hear of them. */
#include "proof/explorer/fixtures.h"

#include <pthread.h>

enum { ECHO = 50 };

typedef struct {
    item last;
    bool started; /* `last` is known */
    bool running;
    bool removed;
    bool removes_itself;
    bool echoes;
} audience;

static creel_watch *watch;
static int64_t next_value;

static void await_one(void *ctx)
{
    (void)ctx;
    REQUIRE_OK(creel_watch_wait_equal(watch, &(item){1}, CREEL_FOREVER));
}

static void await_event(void *event)
{
    REQUIRE_OK(creel_event_wait(event, CREEL_FOREVER));
}

SCENARIO(brief_states_are_seen)
{
    creel_event *event;
    REQUIRE_OK(creel_event_create(&event));
    watch = new_watch();
    for (unsigned waiters = 2 + choose(2); waiters > 0; waiters--)
        spawn(one_in(2) ? await_one : await_event, event);
    await_quiet();
    set(watch, 1);
    set(watch, 2);
    creel_event_set(event);
    creel_event_clear(event);
    join_all();
    creel_watch_destroy(watch);
    creel_event_destroy(event);
}

static void make_changes(void *ctx)
{
    (void)ctx;
    for (unsigned changes = 1 + choose(2); changes > 0; changes--)
        set(watch, ++next_value);
}

static actor *start_setters(void)
{
    next_value = 0;
    spawn(make_changes, NULL);
    return spawn(make_changes, NULL);
}

static item current_value(void)
{
    item current;
    REQUIRE_OK(creel_watch_get(watch, &current));
    return item_release(current);
}

static void hear(const void *before, const void *after, void *ctx)
{
    audience *self = ctx;
    REQUIRE(!self->running && !self->removed);
    self->running = true;
    await_flag(&self->started);
    pthread_testcancel(); /* must do nothing: the library defers cancellation here */
    REQUIRE_EQ(*(const item *)before, self->last);
    self->last = *(const item *)after;
    if (self->echoes && self->last < ECHO)
        set(watch, self->last + ECHO);
    if (self->removes_itself) {
        REQUIRE_OK(creel_watch_unlisten(watch, hear, self));
        self->removed = true;
    }
    yield();
    self->running = false;
}

static void start_listening(audience *self)
{
    item current;
    REQUIRE_OK(creel_watch_listen(watch, hear, self, &current));
    self->last = item_release(current);
    self->started = true;
}

static void require_chain(creel_subscription *subscription, item last)
{
    item before;
    item after;
    while (creel_subscription_next(subscription, &before, &after, NULL, CREEL_NOWAIT) == CREEL_OK) {
        REQUIRE_EQ(item_release(before), last);
        last = item_release(after);
    }
    REQUIRE_EQ(last, current_value());
}

/* Whenever they join, each hears one unbroken chain from the value that it was given to the final one. */
SCENARIO(watch_audiences_hear_one_chain)
{
    watch = new_watch();
    audience early = {.echoes = one_in(3)};
    audience late = {0};
    start_listening(&early);
    actor *setter = start_setters();
    start_listening(&late);
    item first;
    creel_subscription *subscription;
    REQUIRE_OK(creel_watch_subscribe(watch, 0, &first, &subscription));
    if (one_in(8))
        cancel(setter);
    REQUIRE(!join(setter));
    join_all();

    REQUIRE_EQ(early.last, current_value());
    REQUIRE_EQ(late.last, current_value());
    require_chain(subscription, item_release(first));
    creel_subscription_destroy(subscription);
    creel_watch_destroy(watch);
}

SCENARIO(watch_unlisten_waits_for_the_listener)
{
    watch = new_watch();
    audience audiences[] = {{.removes_itself = one_in(2)}, {0}, {0}};
    for (size_t i = 0; i < COUNT_OF(audiences); i++)
        start_listening(&audiences[i]);
    start_setters();
    audience *leaver = &audiences[1];
    dawdle();
    REQUIRE_OK(creel_watch_unlisten(watch, hear, leaver));
    REQUIRE(!leaver->running);
    leaver->removed = true;
    join_all();
    REQUIRE_EQ(audiences[2].last, current_value());
    creel_watch_destroy(watch);
}

static void set_one(void *target)
{
    set(target, 1);
}

static void note_change(const void *before, const void *after, void *heard)
{
    (void)before, (void)after;
    yield();
    *(bool *)heard = true;
}

/* The explorer reports any later use of the watch, and any value that is not dropped by the end. */
SCENARIO(destroy_after_watch_set)
{
    watch = new_watch();
    const bool listens = one_in(2);
    bool heard = false;
    if (listens)
        REQUIRE_OK(creel_watch_listen(watch, note_change, &heard, NULL));
    spawn(set_one, watch);
    await_one(NULL);
    creel_watch_destroy(watch);
    REQUIRE_EQ(heard, listens);
    join_all();
}

/* Each link of a ring is a listener or a loader, and waits for the next link. */
typedef struct ring_link {
    creel_watch *watch;
    creel_lazy *lazy;
    struct ring_link *next;
    bool is_running, has_run;
} ring_link;

static unsigned deadlocks;

static void hear_in_ring(const void *before, const void *after, void *ctx);

static creel_status await_link(ring_link *link)
{
    if (link->lazy)
        return creel_lazy_get(link->lazy, 0, &(int){0}, NULL, CREEL_FOREVER);
    const creel_status status = creel_watch_unlisten(link->watch, hear_in_ring, link);
    REQUIRE(status != CREEL_OK || !link->is_running);
    return status;
}

static void hear_in_ring(const void *before, const void *after, void *ctx)
{
    (void)before, (void)after;
    ring_link *link = ctx;
    link->is_running = link->has_run = true;
    await_flag(&link->next->has_run);
    const creel_status status = await_link(link->next);
    REQUIRE(status == CREEL_OK || status == CREEL_DEADLOCK);
    deadlocks += status == CREEL_DEADLOCK;
    link->is_running = false;
}

static creel_status load_in_ring(int64_t mark, void *value, void *link)
{
    (void)mark;
    hear_in_ring(NULL, NULL, link);
    *(int *)value = 0;
    return CREEL_OK;
}

static void run_link(void *ctx)
{
    ring_link *link = ctx;
    if (link->watch)
        set(link->watch, 1);
    else
        REQUIRE_OK(await_link(link));
}

SCENARIO(watch_cycle_of_unlistens_and_loads_is_broken_once)
{
    ring_link links[3] = {0};
    const unsigned count = 2 + choose(2);
    deadlocks = 0;
    for (unsigned i = 0; i < count; i++) {
        links[i].next = &links[(i + 1) % count];
        if (i > 0 && one_in(2)) {
            REQUIRE_OK(creel_lazy_create(&links[i].lazy, &creel_type_int, load_in_ring, &links[i]));
        } else {
            links[i].watch = new_watch();
            REQUIRE_OK(creel_watch_listen(links[i].watch, hear_in_ring, &links[i], NULL));
        }
    }
    for (unsigned i = 0; i < count; i++)
        spawn(run_link, &links[i]);
    join_all();
    REQUIRE_EQ(deadlocks, 1);
    for (unsigned i = 0; i < count; i++) {
        creel_watch_destroy(links[i].watch);
        creel_lazy_destroy(links[i].lazy);
    }
}

static struct {
    creel_subscription *subscription;
    creel_event *stop;
    creel_status status;
    unsigned changes_read;
} readers;

static creel_status read_change(creel_timeout timeout)
{
    const creel_status status = creel_subscription_next(readers.subscription, NULL, NULL, NULL, timeout);
    readers.changes_read += status == CREEL_OK;
    return status;
}

static void read_until_closed(void *ctx)
{
    (void)ctx;
    while (read_change(CREEL_FOREVER) == CREEL_OK)
        continue;
}

static void begin_reading(size_t capacity)
{
    watch = new_watch();
    readers.changes_read = 0;
    REQUIRE_OK(creel_watch_subscribe(watch, capacity, NULL, &readers.subscription));
    REQUIRE_OK(creel_event_create(&readers.stop));
}

static void end_reading(void)
{
    REQUIRE_OK(creel_watch_close(watch));
    join_all();
    creel_subscription_destroy(readers.subscription);
    creel_watch_destroy(watch);
    creel_event_destroy(readers.stop);
}

static void read_until_stopped(void *ctx)
{
    (void)ctx;
    creel_stop_on(readers.stop);
    readers.status = read_change(CREEL_FOREVER);
}

static void wait_until_stopped(void *ctx)
{
    (void)ctx;
    item value = -1;
    creel_stop_on(readers.stop);
    readers.status = creel_watch_wait(watch, item_is_odd, NULL, &value, CREEL_FOREVER);
    REQUIRE_EQ(readers.status == CREEL_OK ? item_release(value) : value, readers.status == CREEL_OK ? 1 : -1);
}

static void set_stop(void *ctx)
{
    (void)ctx;
    creel_event_set(readers.stop);
}

/* The stop races each way of being woken. A change that the stopped thread does not take goes to another. */
SCENARIO(watch_stop_races_a_set_or_a_close)
{
    begin_reading(0);
    actor *stopped = spawn(one_in(2) ? read_until_stopped : wait_until_stopped, NULL);
    maybe_await_quiet();
    spawn(read_until_closed, NULL);
    maybe_await_quiet();
    spawn(set_stop, NULL);
    const bool sets = one_in(2);
    if (sets)
        set(watch, 1);
    else if (one_in(2))
        creel_subscription_close(readers.subscription);
    else
        REQUIRE_OK(creel_watch_close(watch));
    join(stopped);
    REQUIRE(readers.status == CREEL_CANCELLED || readers.status == (sets ? CREEL_OK : CREEL_CLOSED));
    await_settled();
    REQUIRE_EQ(readers.changes_read, sets);
    end_reading();
}

SCENARIO(watch_stalled_reader_delays_only_itself)
{
    begin_reading(choose(2));
    actor *threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = spawn(read_until_closed, NULL);
    maybe_await_quiet();
    actor *stalled = threads[choose(COUNT_OF(threads))];
    freeze_soon(stalled);
    for (item value = 1 + choose(3); value > 0; value--) {
        set(watch, value);
        dawdle();
    }
    await_settled();
    REQUIRE_STATUS(read_change(CREEL_NOWAIT), CREEL_EMPTY);
    thaw(stalled);
    end_reading();
}

static void read_once(void *served)
{
    REQUIRE_OK(read_change(CREEL_FOREVER));
    *(bool *)served = true;
}

/* This thread takes each change as soon as it has made it, unless it has to go behind the other reader. */
SCENARIO(watch_overtaken_reader_gets_its_turn)
{
    make_clock_patient();
    begin_reading(0);
    bool served = false;
    spawn(read_once, &served);
    await_quiet();
    sleep_until(creel_now() + 2 * CREEL_MILLISECOND);
    item value = 0;
    while (!served) {
        value++;
        REQUIRE(value <= 2);
        set(watch, value);
        read_change(creel_ms(100));
        await_quiet();
    }
    end_reading();
}

/* Readers that have waited long are overtaken, and take the favour from each other. No change is stranded. */
SCENARIO(watch_rival_readers_leave_no_change_unread)
{
    begin_reading(0);
    for (unsigned count = 2 + choose(2); count > 0; count--)
        spawn(read_until_closed, NULL);
    await_quiet();
    sleep_until(creel_now() + 2 * CREEL_MILLISECOND);
    for (item value = 2 + choose(2); value > 0; value--)
        set(watch, value);
    while (read_change(CREEL_NOWAIT) == CREEL_OK)
        continue;
    dawdle();
    set(watch, 0);
    await_settled();
    REQUIRE_STATUS(read_change(CREEL_NOWAIT), CREEL_EMPTY);
    end_reading();
}
