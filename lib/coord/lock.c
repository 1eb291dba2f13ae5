#include "coord/lock_internal.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "item/item.h"
#include "sync/atomic.h"

#include <stdlib.h>

enum { LOCKS_ON_STACK = 16 };

/* Not the address of `creel_self`: a new thread may be given that of one that ended holding a lock. */
static uint64_t own_name(void)
{
    static creel_serial names;
    if (CREEL_UNLIKELY(!creel_self.name))
        creel_self.name = creel_serial_draw(&names);
    return creel_self.name;
}

static void init(creel_lock *lock, bool is_recursive, bool is_embedded)
{
    *lock = (creel_lock){.is_recursive = is_recursive, .is_embedded = is_embedded};
    creel_mutex_init(&lock->mutex);
    creel_waitq_init(&lock->waiters);
}

void creel_lock_init_embedded(creel_lock *lock)
{
    init(lock, true, true);
}

void creel_lock_finish(creel_lock *lock)
{
    creel_mutex_destroy(&lock->mutex);
    creel_waitq_destroy(&lock->waiters);
}

creel_status creel_lock_create(creel_lock **lock, creel_lock_kind kind)
{
    if (!lock || (kind != CREEL_PLAIN && kind != CREEL_RECURSIVE))
        return CREEL_INVALID;
    creel_lock *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    init(made, kind == CREEL_RECURSIVE, false);
    *lock = made;
    return CREEL_OK;
}

void creel_lock_destroy(creel_lock *lock)
{
    if (!lock || lock->is_embedded)
        return;
    creel_lock_finish(lock);
    creel_free(lock);
}

bool creel_lock_await_locked(creel_lock *lock, int64_t deadline)
{
    const creel_cancel_state state = creel_cancel_defer();
    creel_waiter waiter = {0};
    while (lock->owner && creel_waitq_wait(&lock->waiters, &lock->mutex, &waiter, deadline, NULL) == CREEL_OK)
        continue;
    creel_cancel_restore(state);
    return !lock->owner;
}

/* One wake-up in flight is enough: that thread takes the lock, or finds an owner who will vacate it. */
void creel_lock_vacate_locked(creel_lock *lock, creel_wakeups *wakeups)
{
    lock->owner = 0;
    lock->depth = 0;
    if (lock->waiters.in_flight == 0)
        creel_waitq_claim(&lock->waiters, 1, wakeups);
}

/* This thread will not become the owner, so it passes the wake-up on. */
void creel_lock_await_entry_locked(creel_lock *lock)
{
    creel_wakeups wakeups = {0};
    creel_lock_await_locked(lock, CREEL_NEVER);
    creel_lock_vacate_locked(lock, &wakeups);
    creel_wakeups_send(&wakeups);
}

creel_status creel_lock_acquire(creel_lock *lock, creel_timeout timeout)
{
    creel_status status = creel_check_call(lock, true);
    if (status != CREEL_OK)
        return status;
    creel_mutex_lock(&lock->mutex);
    if (creel_lock_is_mine_locked(lock))
        status = lock->is_recursive ? CREEL_OK : CREEL_DEADLOCK;
    else if (lock->owner && !creel_lock_await_locked(lock, creel_deadline(timeout)))
        status = CREEL_TIMEOUT;
    if (status == CREEL_OK) {
        lock->owner = own_name();
        lock->depth++;
    }
    creel_mutex_unlock(&lock->mutex);
    return status;
}

creel_status creel_lock_release(creel_lock *lock)
{
    creel_status status = creel_check_call(lock, true);
    if (status != CREEL_OK)
        return status;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&lock->mutex);
    if (!creel_lock_is_mine_locked(lock))
        status = CREEL_NOT_OWNER;
    else if (--lock->depth == 0)
        creel_lock_vacate_locked(lock, &wakeups);
    creel_unlock_and_wake(&lock->mutex, &wakeups);
    return status;
}

static uint64_t owner_of(creel_lock *lock)
{
    creel_mutex_lock(&lock->mutex);
    const uint64_t owner = lock->owner;
    creel_mutex_unlock(&lock->mutex);
    return owner;
}

bool creel_lock_is_locked(creel_lock *lock)
{
    return creel_check_call(lock, true) == CREEL_OK && owner_of(lock);
}

static creel_status check_all(creel_lock *const *locks, size_t count)
{
    if (!locks && count > 0)
        return CREEL_INVALID;
    creel_status status = creel_array_fits(count, sizeof(creel_lock *)) ? CREEL_OK : CREEL_TOO_BIG;
    for (size_t i = 0; i < count && status == CREEL_OK; i++)
        status = creel_check_call(locks[i], true);
    return status;
}

static creel_status acquire_sorted(creel_lock *const *locks, size_t count, creel_timeout deadline)
{
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && locks[i] == locks[i - 1])
            continue;
        const creel_status status = creel_lock_acquire(locks[i], deadline);
        if (status != CREEL_OK) {
            creel_lock_release_all(locks, i);
            return status;
        }
    }
    return CREEL_OK;
}

static int by_address(const void *a, const void *b)
{
    return creel_type_pointer.compare(a, b, NULL);
}

creel_status creel_lock_acquire_all(creel_lock *const *locks, size_t count, creel_timeout timeout)
{
    creel_status status = check_all(locks, count);
    if (status != CREEL_OK || count == 0)
        return status;
    creel_lock *few[LOCKS_ON_STACK];
    creel_lock **sorted = count <= LOCKS_ON_STACK ? few : creel_alloc(count * sizeof(creel_lock *));
    if (!sorted)
        return CREEL_NO_MEMORY;
    memcpy(sorted, locks, count * sizeof(creel_lock *));
    qsort(sorted, count, sizeof(creel_lock *), by_address);
    status = acquire_sorted(sorted, count, creel_until(creel_deadline(timeout)));
    if (sorted != few)
        creel_free(sorted);
    return status;
}

/* Releases each lock at its last mention, which finds repeats with no allocation. */
creel_status creel_lock_release_all(creel_lock *const *locks, size_t count)
{
    const creel_status status = check_all(locks, count);
    if (status != CREEL_OK)
        return status;
    for (size_t i = 0; i < count; i++)
        if (owner_of(locks[i]) != own_name())
            return CREEL_NOT_OWNER;
    for (size_t i = 0; i < count; i++)
        locks[i]->mentions++;
    for (size_t i = 0; i < count; i++)
        if (--locks[i]->mentions == 0)
            creel_lock_release(locks[i]);
    return CREEL_OK;
}
