#include "coord/watch/subscription.h"

#include "base/clock.h"
#include "sync/contest.h"
#include "sync/readyfd.h"

/* How many unread changes a destroy releases before it lets other threads have the watch. */
enum { CHANGES_PER_STEP = 1024 };

struct creel_subscription {
    creel_watch *watch; /* its mutex guards all below */
    creel_link link;    /* in the watch, until closed */
    bool closed;
    size_t capacity;
    /* Held, and so are the `pending` revisions after it. NULL once it is closed and has none pending. */
    creel_revision *before;
    size_t pending;
    uint64_t missed;
    creel_contest readers;
    creel_readyfd fd;
};

struct change_reader {
    creel_contest_call call;
    creel_subscription *subscription;
};

static void drop_oldest_change_locked(creel_subscription *subscription, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&subscription->watch->mutex);
    creel_revision *before = subscription->before;
    subscription->before = before->next;
    subscription->pending--;
    creel_revision_release_locked(before, deferred);
}

/* How many calls of next would not have to wait. */
static size_t changes_ready(const creel_subscription *subscription)
{
    return subscription->closed ? CREEL_ENDLESS_WORK : subscription->pending;
}

/* Follows every change of state: tells the readers and the descriptor, and lets go of a value that can no
 * longer be read. */
static void offer_changes_locked(creel_subscription *subscription, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&subscription->watch->mutex);
    creel_readyfd_update(&subscription->fd, changes_ready(subscription) > 0);
    if (subscription->readers.waiters.count > 0)
        creel_contest_offer(&subscription->readers, changes_ready(subscription), &deferred->wakeups);
    if (subscription->closed && subscription->pending == 0) {
        creel_revision_release_locked(subscription->before, deferred);
        subscription->before = NULL;
    }
}

void creel_subscriptions_notify_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    CREEL_FOR_EACH_LINK (link, &watch->subscriptions) {
        creel_subscription *subscription = CREEL_CONTAINER_OF(link, creel_subscription, link);
        watch->current->references++;
        if (++subscription->pending > subscription->capacity) {
            drop_oldest_change_locked(subscription, deferred);
            subscription->missed++;
        }
        offer_changes_locked(subscription, deferred);
    }
}

/* This drops nothing, so the subscription may be destroyed as soon as the close is seen: with no change
 * pending, what it holds is the watch's current revision. */
static void close_subscription_locked(creel_subscription *subscription, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&subscription->watch->mutex);
    if (!subscription->closed)
        creel_link_remove(&subscription->link);
    subscription->closed = true;
    offer_changes_locked(subscription, deferred);
}

void creel_subscriptions_close_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    while (!creel_link_is_empty(&watch->subscriptions))
        close_subscription_locked(CREEL_CONTAINER_OF(watch->subscriptions.next, creel_subscription, link),
                                  deferred);
}

creel_status creel_watch_subscribe(creel_watch *watch, size_t capacity, void *current,
                                   creel_subscription **subscription)
{
    creel_status status = creel_watch_lock(watch, subscription, current);
    if (status != CREEL_OK)
        return status;
    creel_subscription *made = creel_watch_admit_locked(watch, sizeof *made, current, &status);
    if (made) {
        *made = (creel_subscription){
            .watch = watch, .capacity = capacity > 0 ? capacity : SIZE_MAX, .before = watch->current};
        creel_contest_init(&made->readers, CREEL_PATIENCE_NS);
        creel_link_append(&watch->subscriptions, &made->link);
        watch->current->references++;
        watch->references++;
        *subscription = made;
    }
    creel_mutex_unlock(&watch->mutex);
    return status;
}

static creel_status lock_subscription(creel_subscription *subscription, bool valid, const void *out)
{
    return creel_watch_lock(subscription ? subscription->watch : NULL, valid, out);
}

/* Both copies or neither. If the second fails, the first is left in `spare`, and `*has_spare` is set. */
static creel_status copy_change_locked(const creel_subscription *subscription, void *before, void *after,
                                       void *spare, bool *has_spare)
{
    CREEL_ASSERT_HELD(&subscription->watch->mutex);
    const creel_watch *watch = subscription->watch;
    creel_status status =
        creel_item_read(&watch->type, watch, before ? spare : NULL, subscription->before->value);
    if (status != CREEL_OK)
        return status;
    status = creel_item_read(&watch->type, watch, after, subscription->before->next->value);
    if (before && status == CREEL_OK)
        creel_move(before, spare, watch->type.size);
    *has_spare = before && status != CREEL_OK;
    return status;
}

static size_t look_for_change(creel_contest_call *call)
{
    return changes_ready(CREEL_CONTAINER_OF(call, struct change_reader, call)->subscription);
}

static void change_reader_cancelled(creel_contest_call *call)
{
    creel_subscription *subscription = CREEL_CONTAINER_OF(call, struct change_reader, call)->subscription;
    creel_watch_deferred deferred = {0};
    offer_changes_locked(subscription, &deferred);
    creel_watch_unlock(subscription->watch, &deferred);
}

/* True if the stop event ended the wait. The caller may then still take a change that is reserved. */
static bool await_change_locked(creel_subscription *subscription, creel_timeout timeout)
{
    CREEL_ASSERT_HELD(&subscription->watch->mutex);
    if (creel_contest_unreserved(&subscription->readers, changes_ready(subscription), NULL) > 0)
        return false;
    struct change_reader reader = {
        {.deadline = creel_deadline(timeout), .look = look_for_change, .cancelled = change_reader_cancelled},
        subscription};
    creel_mutex *mutex = &subscription->watch->mutex;
    return creel_contest_await(&subscription->readers, mutex, &reader.call) == CREEL_CANCELLED;
}

creel_status creel_subscription_next(creel_subscription *subscription, void *before, void *after,
                                     uint64_t *missed, creel_timeout timeout)
{
    creel_status status = lock_subscription(subscription, true, before ? before : after);
    if (status != CREEL_OK)
        return status;
    const bool is_stopped = await_change_locked(subscription, timeout);

    creel_watch *watch = subscription->watch;
    creel_watch_deferred deferred = {0};
    CREEL_ITEM_BUFFER(spare, watch->type.size);
    bool has_spare = false;
    if (subscription->pending > 0)
        status = copy_change_locked(subscription, before, after, spare, &has_spare);
    else if (subscription->closed)
        status = CREEL_CLOSED;
    else
        status = is_stopped ? CREEL_CANCELLED : CREEL_EMPTY;
    if (status == CREEL_OK) {
        if (missed)
            *missed = subscription->missed;
        subscription->missed = 0;
        drop_oldest_change_locked(subscription, &deferred);
    }
    offer_changes_locked(subscription, &deferred);
    creel_watch_unlock(watch, &deferred);
    if (has_spare)
        creel_item_drop(&watch->type, spare);
    return status;
}

creel_status creel_subscription_fd(creel_subscription *subscription, int *fd)
{
    creel_status status = lock_subscription(subscription, fd, NULL);
    if (status != CREEL_OK)
        return status;
    status = creel_readyfd_open(&subscription->fd, fd);
    creel_readyfd_update(&subscription->fd, changes_ready(subscription) > 0);
    creel_mutex_unlock(&subscription->watch->mutex);
    return status;
}

void creel_subscription_close(creel_subscription *subscription)
{
    if (lock_subscription(subscription, true, NULL) != CREEL_OK)
        return;
    creel_watch_deferred deferred = {0};
    close_subscription_locked(subscription, &deferred);
    creel_watch_unlock(subscription->watch, &deferred);
}

void creel_subscription_destroy(creel_subscription *subscription)
{
    if (lock_subscription(subscription, true, NULL) != CREEL_OK)
        return;
    creel_watch_deferred deferred = {0};
    close_subscription_locked(subscription, &deferred);
    for (size_t released = 1; subscription->pending > 0; released++) {
        drop_oldest_change_locked(subscription, &deferred);
        if (released % CHANGES_PER_STEP == 0)
            creel_watch_flush_locked(subscription->watch, &deferred);
    }
    offer_changes_locked(subscription, &deferred);
    creel_watch_unlock(subscription->watch, &deferred);
    creel_watch_release(subscription->watch);
    creel_contest_destroy(&subscription->readers);
    creel_readyfd_close(&subscription->fd);
    creel_free(subscription);
}
