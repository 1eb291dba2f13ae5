#include "coord/lock_internal.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "item/item.h"
#include "store/sort.h"
#include "sync/identity.h"

enum { LOCKS_ON_STACK = 16 };

static void init_lock(creel_lock *lock, bool is_recursive, bool is_embedded)
{
    *lock = (creel_lock){.is_recursive = is_recursive, .is_embedded = is_embedded};
    creel_mutex_init(&lock->mutex);
    creel_contest_init(&lock->contest, CREEL_PATIENCE_NS);
}

void creel_lock_init_embedded(creel_lock *lock)
{
    init_lock(lock, true, true);
}

void creel_lock_finish(creel_lock *lock)
{
    creel_mutex_destroy(&lock->mutex);
    creel_contest_destroy(&lock->contest);
}

creel_status creel_lock_create(creel_lock **lock, creel_lock_kind kind)
{
    if (!lock || (kind != CREEL_PLAIN && kind != CREEL_RECURSIVE))
        return CREEL_INVALID;
    creel_lock *made = creel_alloc(sizeof *made);
    if (!made)
        return CREEL_NO_MEMORY;
    init_lock(made, kind == CREEL_RECURSIVE, false);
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

static bool is_free(const creel_lock *lock)
{
    return creel_owner_read(&lock->owner) == 0;
}

struct lock_turn {
    creel_contest_call call;
    const creel_lock *lock;
    int64_t deadline, grace;
};

static size_t look_at_lock(creel_contest_call *call)
{
    const struct lock_turn *turn = CREEL_CONTAINER_OF(call, struct lock_turn, call);
    const bool is_only_borrowed = turn->lock->is_borrowed && turn->lock->depth == 0;
    call->deadline = is_only_borrowed ? creel_later(turn->deadline, turn->grace) : turn->deadline;
    return is_free(turn->lock);
}

/* Waits until the caller may take the lock; false if it may not at the deadline. An owner that is only
 * borrowing extends the deadline to `grace`. */
static bool await_turn_locked(creel_lock *lock, int64_t deadline, int64_t grace)
{
    CREEL_ASSERT_HELD(&lock->mutex);
    const creel_cancel_state state = creel_cancel_defer();
    struct lock_turn turn = {{.look = look_at_lock}, lock, deadline, grace};
    const creel_status status = creel_contest_await(&lock->contest, &lock->mutex, &turn.call);
    creel_cancel_restore(state);
    return status == CREEL_OK;
}

void creel_lock_vacate_locked(creel_lock *lock, bool gives_way, creel_wakeups *wakeups)
{
    CREEL_ASSERT_HELD(&lock->mutex);
    creel_owner_write(&lock->owner, 0);
    lock->depth = 0;
    if (gives_way && !lock->contest.favoured)
        lock->contest.favoured = creel_contest_first(&lock->contest);
    creel_contest_offer(&lock->contest, 1, wakeups);
}

void creel_lock_retake_locked(creel_lock *lock, size_t depth)
{
    CREEL_ASSERT_HELD(&lock->mutex);
    await_turn_locked(lock, CREEL_NEVER, CREEL_NEVER);
    creel_owner_write(&lock->owner, creel_thread_name());
    lock->depth = depth;
}

void creel_lock_enter_contended(creel_lock *lock)
{
    if (!creel_lock_is_mine(lock) && (!is_free(lock) || lock->timed_waiters > 0))
        await_turn_locked(lock, CREEL_NEVER, CREEL_NEVER);
    if (lock->timed_waiters > 0) {
        creel_owner_write(&lock->owner, creel_thread_name());
        lock->is_borrowed = true;
        creel_mutex_unlock(&lock->mutex);
    } else if (is_free(lock)) {
        /* This call leaves the lock free, so it passes its wake-up on. The mutex stays held for the call. */
        creel_wakeups wakeups = {0};
        creel_contest_offer(&lock->contest, 1, &wakeups);
        creel_wakeups_send(&wakeups);
    }
}

void creel_lock_end_borrowing(creel_lock *lock)
{
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&lock->mutex);
    lock->is_borrowed = false;
    if (lock->depth == 0)
        creel_lock_vacate_locked(lock, false, &wakeups);
    creel_unlock_and_wake(&lock->mutex, &wakeups);
}

/* `has_mutex` says whether the caller already holds the mutex. It does on return, unless that is
 * CREEL_TIMEOUT. */
static CREEL_NOINLINE creel_status acquire_contended(creel_lock *lock, bool has_mutex, creel_timeout timeout)
{
    const int64_t deadline = creel_deadline(timeout);
    const bool is_timed = lock->is_embedded && deadline != CREEL_NEVER;
    const int64_t grace = is_timed ? creel_now() + CREEL_PASSING_CALL_GRACE_NS : CREEL_NEVER;
    if (!has_mutex && !creel_mutex_lock_contended(&lock->mutex, CREEL_PAUSE, creel_later(deadline, grace)))
        return CREEL_TIMEOUT;
    lock->timed_waiters += is_timed;
    const bool is_turn = await_turn_locked(lock, deadline, grace);
    lock->timed_waiters -= is_timed;
    if (is_turn)
        return CREEL_OK;
    creel_mutex_unlock(&lock->mutex);
    return CREEL_TIMEOUT;
}

static creel_status acquire_again(creel_lock *lock)
{
    if (!lock->is_recursive)
        return CREEL_DEADLOCK;
    creel_mutex_lock(&lock->mutex);
    lock->depth++;
    creel_mutex_unlock(&lock->mutex);
    return CREEL_OK;
}

creel_status creel_lock_acquire(creel_lock *lock, creel_timeout timeout)
{
    const creel_status status = creel_check_call(lock, true);
    if (status != CREEL_OK)
        return status;
    if (creel_lock_is_mine(lock))
        return acquire_again(lock);
    const bool has_mutex = creel_mutex_try_lock(&lock->mutex);
    const bool is_turn = has_mutex && creel_contest_unreserved(&lock->contest, is_free(lock), NULL) > 0;
    if (!is_turn && acquire_contended(lock, has_mutex, timeout) != CREEL_OK)
        return CREEL_TIMEOUT;
    creel_owner_write(&lock->owner, creel_thread_name());
    lock->depth = 1;
    creel_mutex_unlock(&lock->mutex);
    return CREEL_OK;
}

creel_status creel_lock_release(creel_lock *lock)
{
    const creel_status status = creel_check_call(lock, true);
    if (status != CREEL_OK)
        return status;
    if (!creel_lock_is_mine(lock))
        return CREEL_NOT_OWNER;
    creel_wakeups wakeups = {0};
    creel_mutex_lock(&lock->mutex);
    if (--lock->depth == 0)
        creel_lock_vacate_locked(lock, false, &wakeups);
    creel_unlock_and_wake(&lock->mutex, &wakeups);
    return CREEL_OK;
}

bool creel_lock_is_locked(creel_lock *lock)
{
    if (creel_check_call(lock, true) != CREEL_OK)
        return false;
    creel_mutex_lock(&lock->mutex);
    const bool is_locked = lock->depth > 0;
    creel_mutex_unlock(&lock->mutex);
    return is_locked;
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

creel_status creel_lock_acquire_all(creel_lock *const *locks, size_t count, creel_timeout timeout)
{
    creel_status status = check_all(locks, count);
    if (status != CREEL_OK || count == 0)
        return status;
    creel_lock *few[2 * LOCKS_ON_STACK]; /* the second half is for the sort */
    creel_lock **sorted = count <= LOCKS_ON_STACK ? few : creel_alloc(2 * count * sizeof(creel_lock *));
    if (!sorted)
        return CREEL_NO_MEMORY;
    memcpy(sorted, locks, count * sizeof(creel_lock *));
    creel_sort(sorted, sorted + count, count, sizeof(creel_lock *), creel_type_pointer.compare, NULL);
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
        if (!creel_lock_is_mine(locks[i]))
            return CREEL_NOT_OWNER;
    for (size_t i = 0; i < count; i++)
        locks[i]->mentions++;
    for (size_t i = 0; i < count; i++)
        if (--locks[i]->mentions == 0)
            creel_lock_release(locks[i]);
    return CREEL_OK;
}
