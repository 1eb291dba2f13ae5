#include "sync/detector.h"

/* DRD answers Helgrind's requests too. */
#if CREEL_HAS_VALGRIND
#include <valgrind/helgrind.h>
#else
#define ANNOTATE_HAPPENS_BEFORE(tag) (void)(tag)
#define ANNOTATE_HAPPENS_AFTER(tag) (void)(tag)
#define ANNOTATE_HAPPENS_BEFORE_FORGET_ALL(tag) (void)(tag)
#define VALGRIND_HG_DISABLE_CHECKING(start, size) (void)(start), (void)(size)
#endif

void creel_detector_release(const void *tag)
{
    ANNOTATE_HAPPENS_BEFORE(tag);
    if (creel_host.tsan_release)
        creel_host.tsan_release(tag);
}

void creel_detector_acquire(const void *tag)
{
    ANNOTATE_HAPPENS_AFTER(tag);
    if (creel_host.tsan_acquire)
        creel_host.tsan_acquire(tag);
}

void creel_detector_release_atomic(const void *tag)
{
    if (!CREEL_TSAN_BUILD)
        creel_detector_release(tag);
}

void creel_detector_acquire_atomic(const void *tag)
{
    if (!CREEL_TSAN_BUILD)
        creel_detector_acquire(tag);
}

void creel_detector_forget(const void *tag)
{
    if (creel_host.detector)
        ANNOTATE_HAPPENS_BEFORE_FORGET_ALL(tag);
}

void creel_detector_retire(const void *mutex, size_t size)
{
    if (creel_host.detector)
        VALGRIND_HG_DISABLE_CHECKING(mutex, size);
}
