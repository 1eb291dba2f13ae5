#include "base/cancel.h"
#include "base/clock.h"
#include "coord/watch/internal.h"

struct listener {
    creel_link link;
    creel_listener_fn function;
    void *ctx;
    uint64_t since; /* the revision that was current when it was added */
};

static struct listener *listener_at(creel_link *link)
{
    return CREEL_CONTAINER_OF(link, struct listener, link);
}

/* The list may change during each call, so the place in it is kept where unlisten can move it on. */
static void deliver_locked(creel_watch *watch, const creel_revision *before, creel_watch_chores *chores)
{
    const creel_revision *after = before->next;
    for (creel_link *link = watch->listeners.next; link != &watch->listeners; link = watch->next_listener) {
        const struct listener listener = *listener_at(link);
        watch->next_listener = link->next;
        if (listener.since >= after->serial)
            continue;
        watch->running = listener.function;
        watch->running_ctx = listener.ctx;
        creel_unlock_and_wake(&watch->mutex, &chores->wakeups);
        chores->wakeups = (creel_wakeups){0};
        listener.function(before->value, after->value, listener.ctx);
        creel_mutex_lock(&watch->mutex);
        watch->running = NULL;
        creel_waitq_claim_all(&watch->unlisteners, &chores->wakeups);
    }
}

/* The deliverer holds every revision from `before` to the current one. */
void creel_listeners_notify_locked(creel_watch *watch, creel_revision *before, creel_watch_chores *chores)
{
    if (watch->deliverer || creel_link_is_empty(&watch->listeners)) {
        if (watch->deliverer)
            watch->current->references++;
        creel_revision_release_locked(before, chores);
        return;
    }
    const creel_cancel_state state = creel_cancel_defer();
    watch->deliverer = &creel_self;
    watch->current->references++;
    while (before != watch->current) {
        creel_revision *after = before->next;
        deliver_locked(watch, before, chores);
        creel_revision_release_locked(before, chores);
        before = after;
        if (before != watch->current) { /* so that a long delivery does not pile up old values */
            creel_watch_leave(watch, chores);
            creel_mutex_lock(&watch->mutex);
        }
    }
    creel_revision_release_locked(before, chores);
    watch->deliverer = NULL;
    watch->next_listener = NULL;
    creel_cancel_restore(state);
}

static struct listener *find_locked(creel_watch *watch, creel_listener_fn function, const void *ctx)
{
    CREEL_FOR_EACH_LINK (link, &watch->listeners)
        if (listener_at(link)->function == function && listener_at(link)->ctx == ctx)
            return listener_at(link);
    return NULL;
}

creel_status creel_watch_listen(creel_watch *watch, creel_listener_fn listener, void *ctx, void *current)
{
    creel_status status = creel_watch_enter(watch, listener, current);
    if (status != CREEL_OK)
        return status;
    struct listener *made = NULL;
    if (!watch->closed && find_locked(watch, listener, ctx))
        status = CREEL_EXISTS;
    else
        made = creel_watch_admit_locked(watch, sizeof *made, current, &status);
    if (made) {
        *made = (struct listener){.function = listener, .ctx = ctx, .since = watch->current->serial};
        creel_link_append(&watch->listeners, &made->link);
    }
    creel_mutex_unlock(&watch->mutex);
    return status;
}

static void remove_locked(creel_watch *watch, creel_link *link)
{
    if (watch->next_listener == link)
        watch->next_listener = link->next;
    creel_link_remove(link);
}

/* Even if it is no longer listed, for the caller may be about to free `ctx`. */
static void await_return_locked(creel_watch *watch, creel_listener_fn function, const void *ctx)
{
    if (watch->running != function || watch->running_ctx != ctx || watch->deliverer == &creel_self)
        return;
    const creel_cancel_state state = creel_cancel_defer();
    creel_waiter waiter = {0};
    creel_waitq_wait(&watch->unlisteners, &watch->mutex, &waiter, CREEL_NEVER, NULL);
    creel_cancel_restore(state);
}

creel_status creel_watch_unlisten(creel_watch *watch, creel_listener_fn listener, void *ctx)
{
    const creel_status status = creel_watch_enter(watch, listener, NULL);
    if (status != CREEL_OK)
        return status;
    struct listener *found = find_locked(watch, listener, ctx);
    if (found)
        remove_locked(watch, &found->link);
    await_return_locked(watch, listener, ctx);
    creel_mutex_unlock(&watch->mutex);
    if (!found)
        return CREEL_NOT_FOUND;
    creel_free(found);
    return CREEL_OK;
}

void creel_listeners_free(creel_watch *watch)
{
    for (creel_link *link = watch->listeners.next, *next; link != &watch->listeners; link = next) {
        next = link->next;
        creel_free(listener_at(link));
    }
}
