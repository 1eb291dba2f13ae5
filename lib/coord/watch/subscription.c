#include "base/clock.h"
#include "coord/watch/internal.h"
#include "sync/readyfd.h"

struct creel_subscription {
    creel_watch *watch; /* its mutex guards all below */
    creel_link link;    /* in the watch, until closed */
    bool closed;
    size_t capacity;
    creel_revision *before; /* held, and so are the `pending` revisions after it */
    size_t pending;
    uint64_t missed;
    creel_waitq readers;
    creel_readyfd fd;
};

static void advance_locked(creel_subscription *subscription, creel_watch_chores *chores)
{
    creel_revision *before = subscription->before;
    subscription->before = before->next;
    subscription->pending--;
    creel_revision_release_locked(before, chores);
}

static bool is_ready(const creel_subscription *subscription)
{
    return subscription->pending > 0 || subscription->closed;
}

/* Every reader is woken, so one that is cancelled has nothing to pass on. */
static void settle_locked(creel_subscription *subscription, creel_watch_chores *chores)
{
    creel_readyfd_update(&subscription->fd, is_ready(subscription));
    if (is_ready(subscription))
        creel_waitq_claim_all(&subscription->readers, &chores->wakeups);
}

void creel_subscriptions_notify_locked(creel_watch *watch, creel_watch_chores *chores)
{
    CREEL_FOR_EACH_LINK (link, &watch->subscriptions) {
        creel_subscription *subscription = CREEL_CONTAINER_OF(link, creel_subscription, link);
        watch->current->references++;
        if (++subscription->pending > subscription->capacity) {
            advance_locked(subscription, chores);
            subscription->missed++;
        }
        settle_locked(subscription, chores);
    }
}

static void close_locked(creel_subscription *subscription, creel_watch_chores *chores)
{
    if (!subscription->closed)
        creel_link_remove(&subscription->link);
    subscription->closed = true;
    settle_locked(subscription, chores);
}

void creel_subscriptions_close_locked(creel_watch *watch, creel_watch_chores *chores)
{
    while (!creel_link_is_empty(&watch->subscriptions))
        close_locked(CREEL_CONTAINER_OF(watch->subscriptions.next, creel_subscription, link), chores);
}

creel_status creel_watch_subscribe(creel_watch *watch, size_t capacity, void *current,
                                   creel_subscription **subscription)
{
    creel_status status = creel_watch_enter(watch, subscription, current);
    if (status != CREEL_OK)
        return status;
    creel_subscription *made = creel_watch_admit_locked(watch, sizeof *made, current, &status);
    if (made) {
        *made = (creel_subscription){
            .watch = watch, .capacity = capacity > 0 ? capacity : SIZE_MAX, .before = watch->current};
        creel_waitq_init(&made->readers);
        creel_link_append(&watch->subscriptions, &made->link);
        watch->current->references++;
        watch->references++;
        *subscription = made;
    }
    creel_mutex_unlock(&watch->mutex);
    return status;
}

static creel_status enter(creel_subscription *subscription, bool valid, const void *out)
{
    return creel_watch_enter(subscription ? subscription->watch : NULL, valid, out);
}

/* Both copies or neither. If the second fails, the first is left in `spare`, and `*has_spare` is set. */
static creel_status copy_change_locked(const creel_subscription *subscription, void *before, void *after,
                                       creel_item_buffer *spare, bool *has_spare)
{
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

creel_status creel_subscription_next(creel_subscription *subscription, void *before, void *after,
                                     uint64_t *missed, creel_timeout timeout)
{
    creel_status status = enter(subscription, true, before ? before : after);
    if (status != CREEL_OK)
        return status;
    creel_watch *watch = subscription->watch;
    const int64_t deadline = is_ready(subscription) ? CREEL_PAST : creel_deadline(timeout);
    creel_waiter waiter = {0};
    while (!is_ready(subscription) &&
           creel_waitq_wait(&subscription->readers, &watch->mutex, &waiter, deadline, NULL) == CREEL_OK)
        continue;

    creel_watch_chores chores = {0};
    creel_item_buffer spare;
    bool has_spare = false;
    if (subscription->pending > 0)
        status = copy_change_locked(subscription, before, after, &spare, &has_spare);
    else
        status = subscription->closed ? CREEL_CLOSED : CREEL_EMPTY;
    if (status == CREEL_OK) {
        if (missed)
            *missed = subscription->missed;
        subscription->missed = 0;
        advance_locked(subscription, &chores);
        settle_locked(subscription, &chores);
    }
    creel_watch_leave(watch, &chores);
    if (has_spare)
        creel_item_drop(&watch->type, &spare);
    return status;
}

creel_status creel_subscription_fd(creel_subscription *subscription, int *fd)
{
    creel_status status = enter(subscription, fd, NULL);
    if (status != CREEL_OK)
        return status;
    status = creel_readyfd_open(&subscription->fd, fd);
    creel_readyfd_update(&subscription->fd, is_ready(subscription));
    creel_mutex_unlock(&subscription->watch->mutex);
    return status;
}

void creel_subscription_close(creel_subscription *subscription)
{
    if (enter(subscription, true, NULL) != CREEL_OK)
        return;
    creel_watch_chores chores = {0};
    close_locked(subscription, &chores);
    creel_watch_leave(subscription->watch, &chores);
}

void creel_subscription_destroy(creel_subscription *subscription)
{
    if (enter(subscription, true, NULL) != CREEL_OK)
        return;
    creel_watch_chores chores = {0};
    close_locked(subscription, &chores);
    while (subscription->pending > 0)
        advance_locked(subscription, &chores);
    creel_revision_release_locked(subscription->before, &chores);
    creel_watch_leave(subscription->watch, &chores);
    creel_watch_release(subscription->watch);
    creel_waitq_destroy(&subscription->readers);
    creel_readyfd_close(&subscription->fd);
    creel_free(subscription);
}
