/* Tells Helgrind, DRD and ThreadSanitizer of the orderings that they cannot see for themselves. Each
 * annotation stands for one real edge, and `tag` is an address inside the object that it belongs to. */
#ifndef CREEL_LIB_SYNC_DETECTOR_H
#define CREEL_LIB_SYNC_DETECTOR_H

#include "base/compiler.h"
#include "base/host.h"

/* Called only if creel_host.detector is set. */
CREEL_COLD void creel_detector_release(const void *tag);
CREEL_COLD void creel_detector_acquire(const void *tag);
/* The same for an atomic, which ThreadSanitizer checks for itself when it has instrumented the library. */
CREEL_COLD void creel_detector_release_atomic(const void *tag);
CREEL_COLD void creel_detector_acquire_atomic(const void *tag);

/* Before a tag's memory is freed, so that its next owner inherits no edges. */
void creel_detector_forget(const void *tag);
/* Before a mutex is destroyed. Helgrind places an unlock's last write after the edge that the
 * unlock makes. */
void creel_detector_retire(const void *mutex, size_t size);

#endif
