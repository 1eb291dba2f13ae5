/* Listeners are in a list, which gives the order of calls, and in a digital search tree, which finds one by
 * its function and ctx. Each step down the tree uses one more bit of a hash of those two, so it stays
 * balanced with no rotations, and needs no memory of its own. */
#include "coord/watch/listener.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "sync/identity.h"
#include "sync/nest.h"
#include "sync/waitgraph.h"

/* An unlisten that waits for the running listener. */
struct listener_remover {
    creel_waiter waiter;
    struct creel_thread *in_graph; /* its thread, if that has an edge in the wait-for graph */
};

static struct creel_listener *listener_at(creel_link *link)
{
    return CREEL_CONTAINER_OF(link, struct creel_listener, link);
}

void creel_listeners_init(creel_listeners *listeners)
{
    *listeners = (creel_listeners){0};
    creel_link_init(&listeners->all);
    creel_waitq_init(&listeners->removers);
}

void creel_listeners_destroy(creel_listeners *listeners)
{
    for (creel_link *link = listeners->all.next, *next; link != &listeners->all; link = next) {
        next = link->next;
        creel_free(listener_at(link));
    }
    creel_waitq_destroy(&listeners->removers);
}

/* The place in the tree that holds this listener, or else the empty one where it belongs. The path is the
 * top bits of a product, which depend on every bit of the pointers. */
static struct creel_listener **listener_place(creel_listeners *listeners, creel_listener_fn function,
                                              const void *ctx)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t path = ((uintptr_t)function * golden_ratio + (uintptr_t)ctx) * golden_ratio;
    struct creel_listener **place = &listeners->root;
    for (; *place && ((*place)->function != function || (*place)->ctx != ctx); path <<= 1)
        place = &(*place)->children[path >> 63];
    return place;
}

/* Any leaf below a node shares the path to it, and so can take its place. */
static void unlink_listener(creel_listeners *listeners, struct creel_listener **place)
{
    struct creel_listener *listener = *place;
    struct creel_listener **below = place;
    while ((*below)->children[0] || (*below)->children[1])
        below = &(*below)->children[(*below)->children[0] ? 0 : 1];
    struct creel_listener *leaf = *below;
    *below = NULL;
    if (leaf != listener) {
        leaf->children[0] = listener->children[0];
        leaf->children[1] = listener->children[1];
        *place = leaf;
    }
    if (listeners->next == &listener->link)
        listeners->next = listener->link.next;
    creel_link_remove(&listener->link);
}

static void wake_removers_locked(creel_listeners *listeners, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&CREEL_CONTAINER_OF(listeners, creel_watch, listeners)->mutex);
    while (listeners->removers.count > 0) {
        creel_waiter *waiter = creel_waitq_first(&listeners->removers);
        const struct listener_remover *remover = CREEL_CONTAINER_OF(waiter, struct listener_remover, waiter);
        if (remover->in_graph)
            creel_waitgraph_remove(remover->in_graph);
        creel_waiter_claim(waiter, wakeups);
    }
}

struct listener_call {
    creel_listener_fn function;
    const void *before, *after;
    void *ctx;
};

static void call_listener(void *ctx)
{
    const struct listener_call *call = ctx;
    call->function(call->before, call->after, call->ctx);
}

/* The list may change during each call, so the place in it is kept where unlisten can move it on. */
void creel_listeners_call_locked(creel_watch *watch, const creel_revision *before, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    creel_listeners *listeners = &watch->listeners;
    const creel_revision *after = before->next;
    creel_self.obligations++;
    for (creel_link *link = listeners->all.next; link != &listeners->all; link = listeners->next) {
        const creel_listener_fn function = listener_at(link)->function;
        void *ctx = listener_at(link)->ctx;
        if (listener_at(link)->since >= after->serial)
            break;
        listeners->next = link->next;
        listeners->caller = &creel_self;
        listeners->running = function;
        listeners->running_ctx = ctx;
        creel_unlock_and_wake(&watch->mutex, wakeups);
        *wakeups = (creel_wakeups){0};
        /* It may set the next watch of a long chain. */
        creel_nest(call_listener, &(struct listener_call){function, before->value, after->value, ctx});
        creel_mutex_lock(&watch->mutex);
        listeners->caller = NULL;
        listeners->calls++;
        wake_removers_locked(listeners, wakeups);
    }
    listeners->next = NULL;
    creel_self.obligations--;
}

creel_status creel_watch_listen(creel_watch *watch, creel_listener_fn listener, void *ctx, void *current)
{
    creel_status status = creel_watch_lock(watch, listener, current);
    if (status != CREEL_OK)
        return status;
    struct creel_listener **place = listener_place(&watch->listeners, listener, ctx);
    struct creel_listener *made = NULL;
    if (*place && !watch->closed)
        status = CREEL_EXISTS;
    else
        made = creel_watch_admit_locked(watch, sizeof *made, current, &status);
    if (made) {
        *made = (struct creel_listener){.function = listener, .ctx = ctx, .since = watch->current->serial};
        *place = made;
        creel_link_append(&watch->listeners.all, &made->link);
    }
    creel_mutex_unlock(&watch->mutex);
    return status;
}

static void await_listener_locked(creel_watch *watch, struct listener_remover *remover)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    const creel_cancel_state state = creel_cancel_defer();
    creel_waitq_wait(&watch->listeners.removers, &watch->mutex, &remover->waiter, CREEL_NEVER, NULL);
    creel_cancel_restore(state);
}

/* It waits even for a listener that is no longer listed, because the caller may be about to free `ctx`. */
creel_status creel_watch_unlisten(creel_watch *watch, creel_listener_fn listener, void *ctx)
{
    const creel_status status = creel_watch_lock(watch, listener, NULL);
    if (status != CREEL_OK)
        return status;
    creel_listeners *listeners = &watch->listeners;
    const bool waits = listeners->caller && watch->delivery.deliverer != creel_thread_name() &&
                       listeners->running == listener && listeners->running_ctx == ctx;
    struct listener_remover remover = {.in_graph = waits && creel_self.obligations > 0 ? &creel_self : NULL};
    if (remover.in_graph && !creel_waitgraph_add(listeners->caller)) {
        creel_mutex_unlock(&watch->mutex);
        return CREEL_DEADLOCK;
    }
    struct creel_listener **place = listener_place(listeners, listener, ctx);
    struct creel_listener *found = *place;
    if (found)
        unlink_listener(listeners, place);
    if (waits)
        await_listener_locked(watch, &remover);
    creel_mutex_unlock(&watch->mutex);
    if (!found)
        return CREEL_NOT_FOUND;
    creel_free(found);
    return CREEL_OK;
}
