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
