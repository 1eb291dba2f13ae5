#include "coord/watch/state.h"

creel_status creel_watch_lock(creel_watch *watch, bool valid, const void *out)
{
    const creel_status status =
        creel_check_call(watch, valid && watch && (!out || creel_type_is_readable(&watch->type)));
    if (status == CREEL_OK)
        creel_mutex_lock(&watch->mutex);
    return status;
}

void creel_watch_unlock(creel_watch *watch, creel_watch_deferred *deferred)
{
    const bool drops = watch->type.drop != NULL;
    creel_unlock_and_wake(&watch->mutex, &deferred->wakeups);
    for (creel_revision *revision = deferred->unused, *next; revision; revision = next) {
        next = revision->next;
        if (drops)
            creel_item_drop(&watch->type, revision->value);
        creel_free(revision);
    }
    *deferred = (creel_watch_deferred){0};
}

void creel_watch_flush_locked(creel_watch *watch, creel_watch_deferred *deferred)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    creel_watch_unlock(watch, deferred);
    creel_step_aside();
    creel_mutex_lock(&watch->mutex);
}

void *creel_watch_admit_locked(creel_watch *watch, size_t size, void *current, creel_status *status)
{
    CREEL_ASSERT_HELD(&watch->mutex);
    void *block = watch->closed ? NULL : creel_alloc(size);
    if (block && creel_item_read(&watch->type, watch, current, watch->current->value) == CREEL_OK)
        return block;
    creel_free(block);
    *status = watch->closed ? CREEL_CLOSED : CREEL_NO_MEMORY;
    return NULL;
}

void creel_watch_release(creel_watch *watch)
{
    creel_mutex_lock(&watch->mutex);
    const bool is_last = --watch->references == 0;
    creel_mutex_unlock(&watch->mutex);
    if (!is_last)
        return;
    creel_mutex_destroy(&watch->mutex);
    creel_free(watch);
}
