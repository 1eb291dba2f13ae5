/* The linker's --wrap sends the library's allocations, locks and hash seeds here. */
#include "proof/sweep.h"

#include <string.h>

#define WRAP(type, name, parameters)                                                                         \
    type real_##name parameters __asm__("__real_" #name);                                                    \
    type wrapped_##name parameters __asm__("__wrap_" #name);                                                 \
    type wrapped_##name parameters

static _Thread_local struct {
    bool armed, for_good, struck;
    size_t requests_to_allow;
} faults;
static _Thread_local int mutexes;
static test_tally blocks;

void faults_arm(size_t requests_to_allow, bool for_good)
{
    faults.armed = true;
    faults.for_good = for_good;
    faults.struck = false;
    faults.requests_to_allow = requests_to_allow;
}

bool faults_disarm(void)
{
    faults.armed = false;
    return faults.struck;
}

static bool refuses(void)
{
    if (!faults.armed)
        return false;
    if (faults.requests_to_allow > 0) {
        faults.requests_to_allow--;
        return false;
    }
    faults.armed = faults.for_good;
    faults.struck = true;
    return true;
}

size_t blocks_alive(void)
{
    return (size_t)test_tally_read(&blocks);
}

int mutexes_held(void)
{
    return mutexes;
}

static bool copy_unless_refused(void *item, void *ctx)
{
    return !refuses() && test_type_owned.copy(item, ctx);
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

static void *counted(void *block)
{
    test_tally_add(&blocks, block != NULL);
    return block;
}

WRAP(void *, creel_alloc, (size_t size))
{
    return refuses() ? NULL : counted(real_creel_alloc(size));
}

WRAP(void *, creel_alloc_zeroed, (size_t size))
{
    return refuses() ? NULL : counted(real_creel_alloc_zeroed(size));
}

WRAP(void *, creel_alloc_aligned, (size_t size))
{
    return refuses() ? NULL : counted(real_creel_alloc_aligned(size));
}

WRAP(void *, creel_realloc, (void *block, size_t size))
{
    if (refuses())
        return NULL;
    return block ? real_creel_realloc(block, size) : counted(real_creel_realloc(NULL, size));
}

WRAP(void, creel_free, (void *block))
{
    test_tally_add(&blocks, -(block != NULL));
    real_creel_free(block);
}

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
