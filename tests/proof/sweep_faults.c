/* The linker's --wrap sends the library's locks and hash seeds here. */
#include "proof/sweep.h"

#include "base/random.h"
#include "support/wrap.h"
#include "sync/mutex.h"

#include <string.h>

REPLACES(creel_random_bytes, fixed_bytes);
WRAPS(creel_native_mutex_lock, counted_lock, real_lock);
WRAPS(creel_native_mutex_try_lock, counted_try_lock, real_try_lock);
WRAPS(creel_native_mutex_unlock, counted_unlock, real_unlock);

static _Thread_local int mutexes;

int mutexes_held(void)
{
    return mutexes;
}

static bool copy_unless_refused(void *item, void *ctx)
{
    return !test_refuses(sizeof(int)) && test_type_owned.copy(item, ctx);
}

static void drop_with_no_lock_held(void *item, void *ctx)
{
    REQUIRE_EQ(mutexes, 0);
    test_type_owned.drop(item, ctx);
}

static int compare(const void *a, const void *b, void *ctx)
{
    return test_type_owned.compare(a, b, ctx);
}

const creel_type fallible_type = {
    .size = sizeof(int *), .copy = copy_unless_refused, .drop = drop_with_no_lock_held, .compare = compare};

/* A fixed seed makes every run of one call ask for the same allocations. */
void fixed_bytes(void *bytes, size_t size)
{
    memset(bytes, 1, size);
}

/* The fast mutex is inline, so its locks could not be counted. */
__attribute__((constructor)) static void use_native_mutexes(void)
{
    creel_host.fast_mutex = false;
}

bool counted_lock(creel_mutex *mutex, int64_t deadline)
{
    const bool is_locked = real_lock(mutex, deadline);
    mutexes += is_locked;
    return is_locked;
}

bool counted_try_lock(creel_mutex *mutex)
{
    const bool is_locked = real_try_lock(mutex);
    mutexes += is_locked;
    return is_locked;
}

void counted_unlock(creel_mutex *mutex)
{
    mutexes--;
    real_unlock(mutex);
}

static bool holds_a_mutex(const void *item, void *ctx)
{
    (void)item;
    (void)ctx;
    return mutexes > 0;
}

/* If the library stopped calling the wrapped functions, every check of the count would pass. */
TEST(sweep_sees_a_mutex_that_is_held)
{
    creel_list *list;
    size_t removed;
    REQUIRE_OK(creel_list_create(&list, &creel_type_int));
    REQUIRE_OK(creel_list_append(list, INT(1)));
    REQUIRE_OK(creel_list_remove_if(list, holds_a_mutex, NULL, &removed));
    REQUIRE_EQ(removed, 1);
    REQUIRE_EQ(mutexes, 0);
    creel_list_destroy(list);
}
