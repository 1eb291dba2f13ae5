#include "coord/event_internal.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

void creel_event_init(creel_event *event)
{
    *event = (creel_event){.root = event};
    creel_link_init(&event->link);
    creel_mutex_init(&event->flag.mutex);
    creel_waitq_init(&event->flag.waiters);
}

void creel_event_follow_stop(creel_event *event)
{
    if (!creel_self.stop)
        return;
    event->leader = CREEL_CONTAINER_OF(creel_self.stop, creel_event, flag);
    event->root = event->leader->root;
    creel_mutex_lock(&event->root->flag.mutex);
    event->flag.is_set = event->leader->flag.is_set;
    creel_link_append(&event->root->link, &event->link);
    creel_mutex_unlock(&event->root->flag.mutex);
}

void creel_event_finish(creel_event *event)
{
    if (event->leader) {
        creel_mutex_lock(&event->root->flag.mutex);
        creel_link_remove(&event->link);
        creel_mutex_unlock(&event->root->flag.mutex);
    }
    creel_mutex_destroy(&event->flag.mutex);
    creel_waitq_destroy(&event->flag.waiters);
    creel_readyfd_close(&event->fd);
}

creel_status creel_event_create(creel_event **event)
{
    if (!event)
        return CREEL_INVALID;
    creel_event *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    creel_event_init(made);
    made->is_users = true;
    *event = made;
    return CREEL_OK;
}

void creel_event_destroy(creel_event *event)
{
    if (!event)
        return;
    creel_event_finish(event);
    creel_free(event);
}

/* Waiters are let through, not asked to look again, so a clear that follows at once cannot strand them. */
static void change_locked(creel_event *event, bool is_set, creel_wakeups *wakeups)
{
    creel_flag *flag = &event->flag;
    CREEL_ASSERT_HELD(&event->root->flag.mutex);
    if (event->leader)
        creel_mutex_lock(&flag->mutex);
    creel_version_begin_write(&event->version);
    creel_version_flush();
    flag->is_set = is_set;
    creel_readyfd_update(&event->fd, is_set);
    creel_version_end_write(&event->version);
    if (is_set) {
        flag->sets++;
        creel_waitq_claim_all(&flag->waiters, wakeups);
    }
    if (event->leader)
        creel_mutex_unlock(&flag->mutex);
}

static void change(creel_event *event, bool is_set)
{
    if (!event)
        return;
    creel_event *root = event->root;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&root->flag.mutex);
    const bool reaches_followers = is_set && !event->flag.is_set;
    change_locked(event, is_set, &wakeups);
    for (creel_link *link = event->link.next; reaches_followers && link != &root->link; link = link->next) {
        creel_event *follower = CREEL_CONTAINER_OF(link, creel_event, link);
        if (follower->leader->flag.is_set)
            change_locked(follower, true, &wakeups);
    }
    creel_unlock_and_wake(&root->flag.mutex, &wakeups);
}

void creel_event_set(creel_event *event)
{
    change(event, true);
}

void creel_event_clear(creel_event *event)
{
    change(event, false);
}

/* A thread may publish something and then test the event, while another sets the event and then looks for
 * that thing. The full fences here and in a change keep them from both missing, and write to no shared
 * memory. */
bool creel_event_is_set(creel_event *event)
{
    if (event && !creel_host.detector) {
        CREEL_FENCE(memory_order_seq_cst);
        const uint32_t seen = creel_version_begin_read(&event->version);
        const bool is_set = CREEL_READ_ONCE(event->flag.is_set);
        if (CREEL_LIKELY(creel_version_validate(&event->version, seen)))
            return is_set;
    }
    return creel_event_wait(event, CREEL_NOWAIT) == CREEL_OK;
}

creel_status creel_event_wait(creel_event *event, creel_timeout timeout)
{
    if (!event)
        return CREEL_INVALID;
    creel_flag *flag = &event->flag;
    creel_waiter waiter = {0};
    creel_mutex_lock(&flag->mutex);
    const creel_status status =
        flag->is_set ? CREEL_OK
                     : creel_waitq_wait(&flag->waiters, &flag->mutex, &waiter, creel_deadline(timeout), NULL);
    creel_mutex_unlock(&flag->mutex);
    return status;
}

creel_status creel_event_fd(creel_event *event, int *fd)
{
    if (!event || !fd)
        return CREEL_INVALID;
    creel_mutex_lock(&event->flag.mutex);
    const creel_status status = creel_readyfd_open(&event->fd, fd);
    creel_readyfd_update(&event->fd, event->flag.is_set);
    creel_mutex_unlock(&event->flag.mutex);
    return status;
}

creel_event *creel_stop_on(creel_event *event)
{
    creel_flag *before = creel_self.stop;
    creel_self.stop = event ? &event->flag : NULL;
    return before ? CREEL_CONTAINER_OF(before, creel_event, flag) : NULL;
}

bool creel_stop_requested(void)
{
    return creel_self.stop && creel_event_is_set(CREEL_CONTAINER_OF(creel_self.stop, creel_event, flag));
}
