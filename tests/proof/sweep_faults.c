/* The linker's --wrap sends the library's locks and hash seeds here. */
#include "proof/sweep.h"

#include <string.h>

#define WRAP(type, name, parameters)                                                                         \
    type real_##name parameters __asm__("__real_" #name);                                                    \
    type wrapped_##name parameters __asm__("__wrap_" #name);                                                 \
    type wrapped_##name parameters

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
WRAP(void, creel_random_bytes, (void *bytes, size_t size))
{
    memset(bytes, 1, size);
}

WRAP(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
    mutexes++;
    return real_pthread_mutex_lock(mutex);
}

WRAP(int, pthread_mutex_trylock, (pthread_mutex_t * mutex))
{
    const int error = real_pthread_mutex_trylock(mutex);
    mutexes += error == 0;
    return error;
}

WRAP(int, pthread_mutex_unlock, (pthread_mutex_t * mutex))
{
    mutexes--;
    return real_pthread_mutex_unlock(mutex);
}
