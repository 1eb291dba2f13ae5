/* The mutex on real threads and the real futex. The explorer covers its interleavings. */
#include "sync/mutex.h"
#include "support/keyed.h"
#include "support/wrap.h"
#include "sync/aside.h"
#include "sync/futex.h"
#include "sync/spin.h"

#include <errno.h>

static struct {
    creel_mutex mutex; /* guards `count` */
    size_t count;
} shared;

/* The naps outlast every back-off, so the other threads have to sleep. */
static void count_slowly(size_t index, void *ctx)
{
    (void)ctx;
    for (size_t i = 0; i < 200; i++) {
        errno = EDOM;
        creel_mutex_lock_with(&shared.mutex, (creel_backoff)(index % 2));
        const size_t before = shared.count;
        if (i % 40 == 0)
            creel_nap(2 * CREEL_MILLISECOND);
        shared.count = before + 1;
        creel_mutex_unlock(&shared.mutex);
        REQUIRE_EQ(errno, EDOM);
    }
}

TEST(mutex_excludes_sleepers_and_keeps_errno)
{
    creel_mutex_init(&shared.mutex);
    test_run_threads(6, count_slowly, NULL);
    REQUIRE_EQ(shared.count, 6 * 200);
    creel_mutex_destroy(&shared.mutex);
}

static creel_status lock_until(void *deadline)
{
    if (!creel_mutex_lock_contended(&shared.mutex, CREEL_PAUSE, *(const int64_t *)deadline))
        return CREEL_TIMEOUT;
    creel_mutex_unlock(&shared.mutex);
    return CREEL_OK;
}

TEST(mutex_gives_up_at_its_deadline_and_no_sooner)
{
    creel_mutex_init(&shared.mutex);
    creel_mutex_lock(&shared.mutex);
    int64_t deadline = creel_now() + 5 * CREEL_MILLISECOND;
    REQUIRE_STATUS(test_elsewhere(lock_until, &deadline), CREEL_TIMEOUT);
    REQUIRE(creel_now() >= deadline);
    creel_mutex_unlock(&shared.mutex);
    REQUIRE_OK(test_elsewhere(lock_until, &deadline));
    creel_mutex_destroy(&shared.mutex);
}

WRAPS(creel_spin_pause, counted_pause, real_pause);
WRAPS(creel_step_aside, counted_step_aside, real_step_aside);
static _Thread_local int64_t paused_ns;
static _Thread_local size_t chances_to_step_aside;

void counted_pause(int64_t ns)
{
    paused_ns += ns;
    real_pause(ns);
}

void counted_step_aside(void)
{
    chances_to_step_aside++;
    real_step_aside();
}

static creel_status spin_in_vain(void *backoff)
{
    REQUIRE(!creel_mutex_lock_contended(&shared.mutex, *(creel_backoff *)backoff, 0));
    REQUIRE(paused_ns > 0 && paused_ns < 15000);

    /* The first attempt has announced a sleeper, and the holder has not unlocked since. */
    paused_ns = 0;
    REQUIRE(!creel_mutex_lock_contended(&shared.mutex, *(creel_backoff *)backoff, 0));
    REQUIRE(paused_ns == 0 || !creel_host.fast_mutex);
    return CREEL_OK;
}

TEST_EACH(only_one_thread_spins_for_a_holder_that_is_not_running_and_only_briefly, CREEL_POLL + 1)
{
    const bool spins = creel_host.spins;
    creel_host.spins = true;
    creel_mutex_init(&shared.mutex);
    creel_mutex_lock(&shared.mutex);
    REQUIRE_OK(test_elsewhere(spin_in_vain, &(creel_backoff){(creel_backoff)_i}));
    creel_mutex_unlock(&shared.mutex);
    creel_mutex_destroy(&shared.mutex);
    creel_host.spins = spins;
}

static bool walk_on(creel_key key, const void *value, void *ctx)
{
    (void)key;
    (void)value;
    (void)ctx;
    return true;
}

TEST(walks_can_step_aside_between_their_steps)
{
    enum { KEYS = 2000 };
    creel_dict *dict;
    creel_cache *cache;
    creel_tree *tree;
    REQUIRE_OK(creel_dict_create(&dict, &creel_type_int));
    REQUIRE_OK(creel_tree_create(&tree, &creel_type_int, &(creel_tree_options){.order = CREEL_BY_BYTES}));
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int, &(creel_cache_options){.capacity = KEYS}));
    for (int key = 0; key < KEYS; key++) {
        REQUIRE_OK(creel_dict_set(dict, creel_bytes(&key, sizeof key), &key));
        REQUIRE_OK(creel_tree_set(tree, creel_bytes(&key, sizeof key), &key));
        REQUIRE_OK(creel_cache_put(cache, creel_bytes(&key, sizeof key), &key));
    }
    chances_to_step_aside = 0;
    REQUIRE_OK(creel_dict_for_each(dict, walk_on, NULL));
    REQUIRE(chances_to_step_aside > 1);
    chances_to_step_aside = 0;
    REQUIRE_OK(creel_cache_for_each(cache, walk_on, NULL));
    REQUIRE(chances_to_step_aside > 1);
    chances_to_step_aside = 0;
    REQUIRE_OK(creel_tree_for_each(tree, NULL, walk_on, NULL));
    REQUIRE(chances_to_step_aside > 1);
    creel_tree_destroy(tree);
    creel_dict_destroy(dict);
    creel_cache_destroy(cache);
}
