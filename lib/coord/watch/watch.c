#include "coord/watch/internal.h"

#include "base/clock.h"

struct watcher {
    creel_waiter waiter;
    creel_watch *watch;
    creel_predicate_fn match;
    void *ctx;
    creel_revision *matched; /* a reference; NULL if it was woken by close */
};

static creel_revision *revision_new(const creel_type *type, const void *value)
{
    creel_revision *revision = creel_alloc(sizeof *revision + type->size);
    if (!revision)
        return NULL;
    revision->next = NULL;
    revision->references = 1;
    revision->serial = 0;
    if (value)
        creel_move(revision->value, value, type->size);
    return revision;
}

void creel_revision_release_locked(creel_revision *revision, creel_watch_chores *chores)
{
    if (!revision || --revision->references > 0)
        return;
    revision->next = chores->unused;
    chores->unused = revision;
}

creel_status creel_watch_enter(creel_watch *watch, bool valid, const void *out)
{
    const creel_status status =
        creel_check_call(watch, valid && watch && (!out || creel_type_is_readable(&watch->type)));
    if (status == CREEL_OK)
        creel_mutex_lock(&watch->mutex);
    return status;
}

void creel_watch_leave(creel_watch *watch, creel_watch_chores *chores)
{
    creel_unlock_and_wake(&watch->mutex, &chores->wakeups);
    for (creel_revision *revision = chores->unused, *next; revision; revision = next) {
        next = revision->next;
        creel_item_drop(&watch->type, revision->value);
        creel_free(revision);
    }
    *chores = (creel_watch_chores){0};
}

void *creel_watch_admit_locked(creel_watch *watch, size_t size, void *current, creel_status *status)
{
    void *block = watch->closed ? NULL : creel_alloc(size);
    if (block && creel_item_read(&watch->type, watch, current, watch->current->value) == CREEL_OK)
        return block;
    creel_free(block);
    *status = watch->closed ? CREEL_CLOSED : CREEL_NO_MEMORY;
    return NULL;
}

creel_status creel_watch_create(creel_watch **watch, const creel_type *type, const void *initial)
{
    const creel_status status = watch && initial ? creel_check_type(type, 1) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_watch *made = creel_alloc(sizeof *made);
    creel_revision *first = made ? revision_new(type, initial) : NULL;
    if (!first) {
        creel_free(made);
        return CREEL_NO_MEMORY;
    }
    *made = (creel_watch){.type = *type, .references = 1, .current = first};
    creel_mutex_init(&made->mutex);
    creel_waitq_init(&made->waiters);
    creel_waitq_init(&made->unlisteners);
    creel_link_init(&made->subscriptions);
    creel_link_init(&made->listeners);
    *watch = made;
    return CREEL_OK;
}

static void close_locked(creel_watch *watch, creel_watch_chores *chores)
{
    watch->closed = true;
    creel_waitq_claim_all(&watch->waiters, &chores->wakeups);
    creel_subscriptions_close_locked(watch, chores);
}

creel_status creel_watch_close(creel_watch *watch)
{
    const creel_status status = creel_watch_enter(watch, true, NULL);
    if (status != CREEL_OK)
        return status;
    creel_watch_chores chores = {0};
    close_locked(watch, &chores);
    creel_watch_leave(watch, &chores);
    return CREEL_OK;
}

void creel_watch_release(creel_watch *watch)
{
    creel_mutex_lock(&watch->mutex);
    const bool is_last = --watch->references == 0;
    creel_mutex_unlock(&watch->mutex);
    if (!is_last)
        return;
    creel_mutex_destroy(&watch->mutex);
    creel_waitq_destroy(&watch->waiters);
    creel_waitq_destroy(&watch->unlisteners);
    creel_listeners_free(watch);
    creel_free(watch);
}

void creel_watch_destroy(creel_watch *watch)
{
    if (creel_watch_enter(watch, true, NULL) != CREEL_OK)
        return;
    creel_watch_chores chores = {0};
    close_locked(watch, &chores);
    creel_revision_release_locked(watch->current, &chores);
    watch->current = NULL;
    creel_watch_leave(watch, &chores);
    creel_watch_release(watch);
}

static bool matches(const struct watcher *watcher, const creel_revision *revision)
{
    const void *outer = creel_guard_enter(watcher->watch);
    const bool is_match = watcher->match(revision->value, watcher->ctx);
    creel_guard_leave(outer);
    return is_match;
}

/* The setter tests each waiter's predicate itself, so no value passes too quickly to be seen. */
static void notify_waiters_locked(creel_watch *watch, creel_watch_chores *chores)
{
    for (creel_waiter *waiter = creel_waitq_first(&watch->waiters), *next; waiter; waiter = next) {
        next = creel_waitq_next(waiter);
        struct watcher *watcher = CREEL_CONTAINER_OF(waiter, struct watcher, waiter);
        if (matches(watcher, watch->current)) {
            watcher->matched = watch->current;
            watch->current->references++;
            creel_waiter_claim(waiter, &chores->wakeups);
        }
    }
}

/* Takes over the reference to `revision`. */
static void publish_locked(creel_watch *watch, creel_revision *revision, creel_watch_chores *chores)
{
    creel_revision *before = watch->current;
    if (creel_item_equal(&watch->type, watch, before->value, revision->value)) {
        creel_revision_release_locked(revision, chores);
        return;
    }
    revision->serial = before->serial + 1;
    before->next = watch->current = revision;
    notify_waiters_locked(watch, chores);
    creel_subscriptions_notify_locked(watch, chores);
    creel_listeners_notify_locked(watch, before, chores);
}

/* How one of the three kinds of set chooses its value. */
struct setting {
    const void *value, *expected;
    creel_update_fn update;
    void *ctx;
};

/* `*stores` is left false if the value stays as it is. */
static creel_status decide_locked(creel_watch *watch, const struct setting *setting, creel_revision *revision,
                                  bool *stores)
{
    if (watch->closed)
        return CREEL_CLOSED;
    const void *current = watch->current->value;
    if (setting->expected && !creel_item_equal(&watch->type, watch, current, setting->expected))
        return CREEL_NOT_FOUND;
    if (!revision)
        return CREEL_NO_MEMORY;
    const creel_action action = setting->update ? creel_item_update(&watch->type, watch, setting->update,
                                                                    setting->ctx, current, revision->value)
                                                : CREEL_STORE;
    *stores = action == CREEL_STORE;
    return action == CREEL_STORE || action == CREEL_KEEP ? CREEL_OK : CREEL_INVALID;
}

static creel_status set(creel_watch *watch, bool valid, struct setting setting)
{
    creel_status status = creel_check_call(watch, valid);
    if (status != CREEL_OK)
        return status;
    creel_revision *revision = revision_new(&watch->type, setting.value);
    creel_watch_chores chores = {0};
    bool stores = false;
    creel_mutex_lock(&watch->mutex);
    status = decide_locked(watch, &setting, revision, &stores);
    if (stores)
        publish_locked(watch, revision, &chores);
    creel_watch_leave(watch, &chores);
    if (!stores)
        creel_free(revision);
    return status;
}

creel_status creel_watch_set(creel_watch *watch, const void *value)
{
    return set(watch, value, (struct setting){.value = value});
}

creel_status creel_watch_compare_set(creel_watch *watch, const void *expected, const void *value)
{
    return set(watch, expected && value, (struct setting){.value = value, .expected = expected});
}

creel_status creel_watch_update(creel_watch *watch, creel_update_fn update, void *ctx)
{
    return set(watch, update, (struct setting){.update = update, .ctx = ctx});
}

creel_status creel_watch_get(creel_watch *watch, void *value)
{
    creel_status status = creel_watch_enter(watch, value, value);
    if (status != CREEL_OK)
        return status;
    status =
        watch->current ? creel_item_read(&watch->type, watch, value, watch->current->value) : CREEL_CLOSED;
    creel_mutex_unlock(&watch->mutex);
    return status;
}

static void stop_watching(creel_waiter *waiter)
{
    const struct watcher *watcher = CREEL_CONTAINER_OF(waiter, struct watcher, waiter);
    creel_watch_chores chores = {0};
    creel_revision_release_locked(watcher->matched, &chores);
    creel_watch_leave(watcher->watch, &chores);
}

creel_status creel_watch_wait(creel_watch *watch, creel_predicate_fn match, void *ctx, void *value,
                              creel_timeout timeout)
{
    creel_status status = creel_watch_enter(watch, match, value);
    if (status != CREEL_OK)
        return status;
    struct watcher watcher = {.watch = watch, .match = match, .ctx = ctx};
    const creel_revision *found = watch->current && matches(&watcher, watch->current) ? watch->current : NULL;
    if (!found && !watch->closed) {
        creel_waitq_wait(&watch->waiters, &watch->mutex, &watcher.waiter, creel_deadline(timeout),
                         stop_watching);
        found = watcher.matched;
    }
    if (found)
        status = creel_item_read(&watch->type, watch, value, found->value);
    else
        status = watch->closed ? CREEL_CLOSED : CREEL_TIMEOUT;
    stop_watching(&watcher.waiter);
    return status;
}

struct target {
    const creel_watch *watch;
    const void *value;
};

static bool is_target(const void *value, void *ctx)
{
    const struct target *target = ctx;
    return creel_item_equal(&target->watch->type, target->watch, value, target->value);
}

creel_status creel_watch_wait_equal(creel_watch *watch, const void *target, creel_timeout timeout)
{
    return target ? creel_watch_wait(watch, is_target, &(struct target){watch, target}, NULL, timeout)
                  : CREEL_INVALID;
}
