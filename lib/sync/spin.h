/* Busy waiting. It is measured by the clock, and a thread does it only while its recent spins have paid. */
#ifndef CREEL_LIB_SYNC_SPIN_H
#define CREEL_LIB_SYNC_SPIN_H

#include "sync/atomic.h"

/* Waits without touching shared memory. */
void creel_spin_pause(int64_t ns);
/* True if `index` moved on from `seen`. False if the caller should sleep instead. */
bool creel_spin_until_moved(creel_published *index, uint64_t seen, bool may_gather, int64_t deadline);
/* The same for a hint that is 0 until it is raised. */
bool creel_spin_until_raised(creel_hint *hint, int64_t deadline);

/* The CPU that the caller is on, or -1. */
int creel_spin_cpu(void);
/* The caller has woken a thread that slept on `cpu`, and may soon wait for its answer. */
void creel_spin_note_wakeup(int cpu);

#endif
