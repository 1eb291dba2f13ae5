/* The mutex on real threads and the real futex. The explorer covers its interleavings. */
#include "sync/mutex.h"
#include "support/keyed.h"
#include "sync/futex.h"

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
        creel_mutex_lock_with(&shared.mutex, (creel_backoff)(index % 3));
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
