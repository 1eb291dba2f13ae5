#include "support/items.h"

static creel_lock *lock_of(creel_lock_kind kind)
{
    creel_lock *lock;
    REQUIRE_OK(creel_lock_create(&lock, kind));
    return lock;
}

static creel_status try_lock(void *lock)
{
    const creel_status status = creel_lock_acquire(lock, CREEL_NOWAIT);
    return status == CREEL_OK ? creel_lock_release(lock) : status;
}

static creel_status release(void *lock)
{
    return creel_lock_release(lock);
}

TEST(plain_lock_taken_twice_is_deadlock)
{
    creel_lock *lock = lock_of(CREEL_PLAIN);
    REQUIRE(!creel_lock_is_locked(lock));
    REQUIRE_OK(creel_lock_acquire(lock, CREEL_NOWAIT));
    REQUIRE(creel_lock_is_locked(lock));
    REQUIRE_STATUS(creel_lock_acquire(lock, CREEL_FOREVER), CREEL_DEADLOCK);
    REQUIRE_OK(creel_lock_release(lock));
    REQUIRE(!creel_lock_is_locked(lock));
    creel_lock_destroy(lock);
}

TEST(recursive_lock_is_held_until_its_last_release)
{
    creel_lock *lock = lock_of(CREEL_RECURSIVE);
    for (int depth = 0; depth < 3; depth++)
        REQUIRE_OK(creel_lock_acquire(lock, CREEL_NOWAIT));
    for (int depth = 0; depth < 3; depth++) {
        REQUIRE_STATUS(test_elsewhere(try_lock, lock), CREEL_TIMEOUT);
        REQUIRE_OK(creel_lock_release(lock));
    }
    REQUIRE_OK(test_elsewhere(try_lock, lock));
    creel_lock_destroy(lock);
}

TEST_EACH(only_the_holder_may_release, 2)
{
    creel_lock *lock = lock_of((creel_lock_kind)_i);
    REQUIRE_STATUS(creel_lock_release(lock), CREEL_NOT_OWNER);
    REQUIRE_OK(creel_lock_acquire(lock, CREEL_NOWAIT));
    REQUIRE_STATUS(test_elsewhere(release, lock), CREEL_NOT_OWNER);
    REQUIRE_OK(creel_lock_release(lock));
    REQUIRE_STATUS(creel_lock_release(lock), CREEL_NOT_OWNER);
    creel_lock_destroy(lock);
}

static creel_status take_and_keep(void *lock)
{
    return creel_lock_acquire(lock, CREEL_NOWAIT);
}

/* glibc gives a new thread the stack and thread-local storage of the one that was last joined. */
TEST_EACH(new_thread_does_not_inherit_the_lock_of_one_that_ended, 2)
{
    static creel_lock *volatile kept[2]; /* a held lock may not be destroyed, and this is no leak */
    creel_lock *lock = kept[_i] = lock_of((creel_lock_kind)_i);
    REQUIRE_OK(test_elsewhere(take_and_keep, lock));
    REQUIRE_STATUS(test_elsewhere(try_lock, lock), CREEL_TIMEOUT);
    REQUIRE_STATUS(test_elsewhere(release, lock), CREEL_NOT_OWNER);
    REQUIRE(creel_lock_is_locked(kept[_i]));
}

/* More locks than a caller would sort on its stack. */
enum { MANY = 40 };

struct set {
    creel_lock *locks[MANY];
    size_t count;
};

static struct set set_of(size_t count, creel_lock_kind kind)
{
    struct set set = {.count = count};
    for (size_t i = 0; i < count; i++)
        set.locks[i] = lock_of(kind);
    return set;
}

static size_t count_locked(const struct set *set)
{
    size_t locked = 0;
    for (size_t i = 0; i < set->count; i++)
        locked += creel_lock_is_locked(set->locks[i]);
    return locked;
}

static void destroy_set(const struct set *set)
{
    REQUIRE_EQ(count_locked(set), 0);
    for (size_t i = 0; i < set->count; i++)
        creel_lock_destroy(set->locks[i]);
}

TEST_EACH(lock_named_twice_is_taken_once, 2)
{
    const struct set set = set_of(2, (creel_lock_kind)_i);
    creel_lock *const named[] = {set.locks[0], set.locks[1], set.locks[0]};
    REQUIRE_OK(creel_lock_acquire_all(named, 3, CREEL_NOWAIT));
    REQUIRE_OK(creel_lock_release_all(set.locks, 2));
    REQUIRE_EQ(count_locked(&set), 0);
    REQUIRE_OK(creel_lock_acquire_all(set.locks, 2, CREEL_NOWAIT));
    REQUIRE_OK(creel_lock_release_all(named, 3));
    destroy_set(&set);
}

static creel_status acquire_all_briefly(void *ctx)
{
    const struct set *set = ctx;
    return creel_lock_acquire_all(set->locks, set->count, creel_ms(1));
}

TEST(acquire_all_and_release_all_take_all_or_none)
{
    struct set set = set_of(MANY, CREEL_PLAIN);
    for (size_t held = 0; held < MANY; held += 13) {
        REQUIRE_OK(creel_lock_acquire(set.locks[held], CREEL_NOWAIT));
        REQUIRE_STATUS(test_elsewhere(acquire_all_briefly, &set), CREEL_TIMEOUT);
        REQUIRE_STATUS(creel_lock_acquire_all(set.locks, MANY, CREEL_FOREVER), CREEL_DEADLOCK);
        REQUIRE_STATUS(creel_lock_release_all(set.locks, MANY), CREEL_NOT_OWNER);
        REQUIRE_EQ(count_locked(&set), 1);
        REQUIRE_OK(creel_lock_release(set.locks[held]));
    }
    REQUIRE_OK(creel_lock_acquire_all(set.locks, MANY, CREEL_NOWAIT));
    REQUIRE_EQ(count_locked(&set), MANY);
    REQUIRE_OK(creel_lock_release_all(set.locks, MANY));
    destroy_set(&set);
}

TEST(acquire_all_deepens_a_recursive_lock_that_is_held)
{
    const struct set set = set_of(2, CREEL_RECURSIVE);
    REQUIRE_OK(creel_lock_acquire(set.locks[1], CREEL_NOWAIT));
    REQUIRE_OK(creel_lock_acquire_all(set.locks, 2, CREEL_NOWAIT));
    REQUIRE_OK(creel_lock_release_all(set.locks, 2));
    REQUIRE_OK(creel_lock_release(set.locks[1]));
    destroy_set(&set);
}

enum { SEATS = 5 };

struct table {
    struct set forks;
    size_t uses[SEATS]; /* each guarded by its fork */
};

static void dine(size_t seat, void *ctx)
{
    struct table *table = ctx;
    const size_t next = (seat + 1) % SEATS;
    creel_lock *const forks[] = {table->forks.locks[seat], table->forks.locks[next]};
    for (size_t meal = 0; meal < test_scale(10000, 100); meal++) {
        REQUIRE_OK(creel_lock_acquire_all(forks, 2, CREEL_FOREVER));
        table->uses[seat]++;
        table->uses[next]++;
        REQUIRE_OK(creel_lock_release_all(forks, 2));
    }
}

TEST(dining_philosophers_neither_deadlock_nor_share_a_fork)
{
    struct table table = {.forks = set_of(SEATS, CREEL_PLAIN)};
    test_run_threads(SEATS, dine, &table);
    for (size_t i = 0; i < SEATS; i++)
        REQUIRE_EQ(table.uses[i], 2 * test_scale(10000, 100));
    destroy_set(&table.forks);
}

TEST(bad_lock_arguments_are_invalid)
{
    creel_lock *lock = NULL;
    REQUIRE_INVALID(creel_lock_create(NULL, CREEL_PLAIN));
    REQUIRE_INVALID(creel_lock_create(&lock, (creel_lock_kind)2));
    REQUIRE_INVALID(creel_lock_acquire(NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_lock_release(NULL));
    REQUIRE_INVALID(creel_lock_acquire_all(NULL, 1, CREEL_FOREVER));
    REQUIRE_INVALID(creel_lock_release_all(NULL, 1));
    REQUIRE_OK(creel_lock_acquire_all(NULL, 0, CREEL_FOREVER));
    REQUIRE_OK(creel_lock_release_all(NULL, 0));
    REQUIRE(!creel_lock_is_locked(NULL));
    creel_lock_destroy(lock);

    const struct set set = set_of(1, CREEL_PLAIN);
    REQUIRE_INVALID(creel_lock_acquire_all(set.locks, 2, CREEL_FOREVER));
    REQUIRE_OK(creel_lock_acquire(set.locks[0], CREEL_NOWAIT));
    REQUIRE_INVALID(creel_lock_release_all(set.locks, 2));
    REQUIRE_OK(creel_lock_release(set.locks[0]));
    destroy_set(&set);
}
