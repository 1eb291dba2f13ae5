/* Making, reading, setting and waiting for a watch's value. */
#include "base/cancel.h"
#include "base/clock.h"
#include "coord/watch/delivery.h"
#include "coord/watch/listener.h"
#include "coord/watch/subscription.h"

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
    revision->serial = 1;
    if (value)
        creel_move(revision->value, value, type->size);
    return revision;
}

creel_status creel_watch_create(creel_watch **watch, const creel_type *type, const void *initial)
{
    const creel_status status = watch && initial ? creel_check_type(type, 1) : CREEL_INVALID;
    if (status != CREEL_OK)
        return status;
    creel_watch *made = creel_alloc(sizeof *made + creel_mirror_room(type));
    creel_revision *first = made ? revision_new(type, initial) : NULL;
    if (!first) {
        creel_free(made);
        return CREEL_NO_MEMORY;
    }
    *made = (creel_watch){.type = *type, .references = 1, .current = first, .latest = first->serial};
    creel_mirror_init(&made->mirror, type);
    creel_mirror_open(&made->mirror, initial, (int64_t)first->serial);
    creel_mutex_init(&made->mutex);
    creel_waitq_init(&made->waiters);
    creel_waitq_init(&made->destroyer);
    creel_link_init(&made->subscriptions);
    creel_listeners_init(&made->listeners);
    creel_delivery_init(&made->delivery);
    *watch = made;
    return CREEL_OK;
}

static void close_watch_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    watch->closed = true;
    creel_waitq_claim_all(&watch->waiters, &deferred->wakeups);
    creel_subscriptions_close_locked(watch, deferred);
}

creel_status creel_watch_close(creel_watch *watch)
{
    const creel_status status = creel_watch_lock(watch, true, NULL);
    if (status != CREEL_OK)
        return status;
    creel_watch_deferred deferred = {0};
    close_watch_locked(watch, &deferred);
    creel_watch_unlock(watch, &deferred);
    return CREEL_OK;
}

/* A thread may see a set's value and destroy the watch while that set still has listeners or a `drop` to
 * call. Those may use the watch, or a ctx that the destroyer is about to free. */
static void await_sets_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    if (watch->unfinished_sets == 0)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    creel_watch_flush_locked(watch, deferred);
    creel_waiter waiter = {0};
    while (watch->unfinished_sets > 0)
        creel_waitq_wait(&watch->destroyer, &watch->mutex, &waiter, CREEL_NEVER, NULL);
    creel_cancel_restore(state);
}

void creel_watch_destroy(creel_watch *watch)
{
    if (creel_watch_lock(watch, true, NULL) != CREEL_OK)
        return;
    creel_watch_deferred deferred = {0};
    close_watch_locked(watch, &deferred);
    await_sets_locked(watch, &deferred);
    creel_revision_release_locked(watch->current, &deferred);
    watch->current = NULL;
    creel_mirror_close(&watch->mirror);
    creel_watch_unlock(watch, &deferred);

    /* The subscriptions that outlive it use none of these. */
    creel_listeners_destroy(&watch->listeners);
    creel_delivery_destroy(&watch->delivery);
    creel_waitq_destroy(&watch->waiters);
    creel_waitq_destroy(&watch->destroyer);
    creel_watch_release(watch);
}

static bool watcher_matches(const struct watcher *watcher, const creel_revision *revision)
{
    const void *outer = creel_guard_enter(watcher->watch);
    const bool is_match = watcher->match(revision->value, watcher->ctx);
    creel_guard_leave(outer);
    return is_match;
}

/* The setter tests each waiter's predicate itself, so no value passes too quickly to be seen. */
static void notify_waiters_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    for (creel_waiter *waiter = creel_waitq_first(&watch->waiters), *next; waiter; waiter = next) {
        next = creel_waitq_next(waiter);
        struct watcher *watcher = CREEL_CONTAINER_OF(waiter, struct watcher, waiter);
        if (watcher_matches(watcher, watch->current)) {
            watcher->matched = watch->current;
            watch->current->references++;
            creel_waiter_claim(waiter, &deferred->wakeups);
        }
    }
}

/* Takes over the reference to `revision`. After a change, it leaves no value for the caller to drop. */
static void publish_locked(creel_watch *watch, creel_revision *revision, bool even_if_equal,
                           creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    creel_revision *before = watch->current;
    if (!even_if_equal && creel_item_equal(&watch->type, watch, before->value, revision->value)) {
        creel_revision_release_locked(revision, deferred);
        return;
    }
    revision->serial = before->serial + 1;
    before->next = watch->current = revision;
    creel_mirror_close(&watch->mirror);
    creel_gauge_write(&watch->latest, revision->serial);
    creel_subscriptions_notify_locked(watch, deferred); /* their descriptors must not lag behind a get */
    creel_mirror_open(&watch->mirror, revision->value, (int64_t)revision->serial);
    notify_waiters_locked(watch, deferred);

    watch->unfinished_sets++;
    creel_delivery_add_locked(watch, before, deferred);
    if (deferred->unused && watch->type.drop)
        creel_watch_flush_locked(watch, deferred);
    if (--watch->unfinished_sets == 0)
        creel_waitq_claim_all(&watch->destroyer, &deferred->wakeups);
}

/* How one of the four kinds of set chooses its value. */
struct setting {
    const void *value, *expected;
    creel_update_fn update;
    void *ctx;
    bool even_if_equal;
};

/* `*stores` is left false if the value stays as it is. */
static creel_status choose_value_locked(creel_watch *watch, const struct setting *setting,
                                        creel_revision *revision, bool *stores)
{
    CREEL_ASSERT_HELD(&watch->mutex);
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

static creel_status set_value(creel_watch *watch, bool valid, struct setting setting)
{
    creel_status status = creel_check_call(watch, valid);
    if (status != CREEL_OK)
        return status;
    creel_revision *revision = revision_new(&watch->type, setting.value);
    creel_watch_deferred deferred = {0};
    bool stores = false;
    creel_mutex_lock(&watch->mutex);
    status = choose_value_locked(watch, &setting, revision, &stores);
    if (stores)
        publish_locked(watch, revision, setting.even_if_equal, &deferred);
    creel_watch_unlock(watch, &deferred);
    if (!stores)
        creel_free(revision);
    return status;
}

creel_status creel_watch_set(creel_watch *watch, const void *value)
{
    return set_value(watch, value, (struct setting){.value = value});
}

creel_status creel_watch_publish(creel_watch *watch, const void *value)
{
    return set_value(watch, value, (struct setting){.value = value, .even_if_equal = true});
}

creel_status creel_watch_compare_set(creel_watch *watch, const void *expected, const void *value)
{
    return set_value(watch, expected && value, (struct setting){.value = value, .expected = expected});
}

creel_status creel_watch_update(creel_watch *watch, creel_update_fn update, void *ctx)
{
    return set_value(watch, update, (struct setting){.update = update, .ctx = ctx});
}

creel_status creel_watch_get_if_changed(creel_watch *watch, uint64_t *seen, void *value)
{
    creel_status status =
        creel_check_call(watch, seen && value && watch && creel_type_is_readable(&watch->type));
    if (status != CREEL_OK)
        return status;
    CREEL_FENCE(memory_order_seq_cst); /* for the reason that creel_event_is_set has one */
    if (creel_gauge_read(&watch->latest) == *seen)
        return CREEL_EMPTY;
    const creel_mirror_read read = creel_mirror_begin(&watch->mirror);
    if (creel_mirror_finish_word(&watch->mirror, read.seen, value) ||
        creel_mirror_finish(&watch->mirror, read.seen, value)) {
        *seen = (uint64_t)read.stamp;
        return CREEL_OK;
    }

    creel_mutex_lock(&watch->mutex);
    status =
        watch->current ? creel_item_read(&watch->type, watch, value, watch->current->value) : CREEL_CLOSED;
    if (status == CREEL_OK)
        *seen = watch->current->serial;
    creel_mutex_unlock(&watch->mutex);
    return status;
}

creel_status creel_watch_get(creel_watch *watch, void *value)
{
    return creel_watch_get_if_changed(watch, &(uint64_t){0}, value);
}

static void stop_watching(creel_waiter *waiter)
{
    const struct watcher *watcher = CREEL_CONTAINER_OF(waiter, struct watcher, waiter);
    creel_watch_deferred deferred = {0};
    creel_revision_release_locked(watcher->matched, &deferred);
    creel_watch_unlock(watcher->watch, &deferred);
}

creel_status creel_watch_wait(creel_watch *watch, creel_predicate_fn match, void *ctx, void *value,
                              creel_timeout timeout)
{
    creel_status status = creel_watch_lock(watch, match, value);
    if (status != CREEL_OK)
        return status;
    struct watcher watcher = {.watch = watch, .match = match, .ctx = ctx};
    const creel_revision *found =
        watch->current && watcher_matches(&watcher, watch->current) ? watch->current : NULL;
    if (!found && !watch->closed) {
        status = creel_waitq_wait(&watch->waiters, &watch->mutex, &watcher.waiter, creel_deadline(timeout),
                                  stop_watching);
        found = watcher.matched;
    }
    if (found)
        status = creel_item_read(&watch->type, watch, value, found->value);
    else if (watch->closed)
        status = CREEL_CLOSED;
    stop_watching(&watcher.waiter);
    return status;
}

struct watch_target {
    const creel_watch *watch;
    const void *value;
};

static bool is_target(const void *value, void *ctx)
{
    const struct watch_target *target = ctx;
    return creel_item_equal(&target->watch->type, target->watch, value, target->value);
}

creel_status creel_watch_wait_equal(creel_watch *watch, const void *target, creel_timeout timeout)
{
    return target ? creel_watch_wait(watch, is_target, &(struct watch_target){watch, target}, NULL, timeout)
                  : CREEL_INVALID;
}
