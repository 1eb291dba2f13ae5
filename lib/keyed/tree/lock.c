/* Read locks, by which calls that only read a range run in parallel.
 *
 * Such a call locks the tree's mutex, takes any read lock that is free, unlocks the mutex and then reads. If
 * none is free, it keeps the mutex instead. A writer locks the mutex, so that no more readers can start, and
 * then waits for each read lock that has been taken since the last write. No thread locks the mutex while it
 * holds a read lock. */
#include "base/thread.h"
#include "keyed/tree/internal.h"

void creel_tree_await_readers(creel_tree *tree)
{
    CREEL_ASSERT_HELD(&tree->mutex);
    for (; tree->read_locks_taken; tree->read_locks_taken &= tree->read_locks_taken - 1) {
        creel_mutex *lock = &tree->read_locks[__builtin_ctz(tree->read_locks_taken)].mutex;
        creel_mutex_lock_with(lock, CREEL_POLL);
        creel_mutex_unlock(lock);
    }
}

/* A user's `copy`, `drop` or `compare` may not be safe to run on one entry from two threads at once. */
static bool has_tree_callbacks(const creel_tree *tree)
{
    return !creel_type_is_plain(&tree->type) || tree->options.compare;
}

void creel_tree_start_parallel_reads(creel_tree *tree)
{
    if (has_tree_callbacks(tree))
        return;
    creel_readers_start(&tree->readers);
    if (tree->read_locks)
        return;
    tree->read_locks = creel_alloc_aligned(CREEL_TREE_READ_LOCKS * sizeof *tree->read_locks);
    for (size_t i = 0; tree->read_locks && i < CREEL_TREE_READ_LOCKS; i++)
        creel_mutex_init(&tree->read_locks[i].mutex);
}

/* A thread first tries the read lock that it had last, which is likely to be in its core's cache. */
creel_mutex *creel_tree_lock_to_read(creel_tree *tree)
{
    if (!creel_mutex_try_lock(&tree->mutex)) {
        creel_mutex_lock_with(&tree->mutex, has_tree_callbacks(tree) ? CREEL_PAUSE : CREEL_POLL);
        creel_tree_start_parallel_reads(tree);
    }
    for (size_t tries = 0; tree->read_locks && tries < CREEL_TREE_READ_LOCKS; tries++, creel_self.stripe++) {
        const unsigned number = creel_self.stripe % CREEL_TREE_READ_LOCKS;
        creel_mutex *lock = &tree->read_locks[number].mutex;
        if (creel_mutex_try_lock(lock)) {
            tree->read_locks_taken |= 1U << number;
            creel_mutex_unlock(&tree->mutex);
            return lock;
        }
    }
    return &tree->mutex;
}

void creel_tree_destroy_locks(creel_tree *tree)
{
    for (size_t i = 0; tree->read_locks && i < CREEL_TREE_READ_LOCKS; i++)
        creel_mutex_destroy(&tree->read_locks[i].mutex);
    creel_free(tree->read_locks);
    creel_mutex_destroy(&tree->bookmarks_mutex);
    creel_mutex_destroy(&tree->mutex);
}
