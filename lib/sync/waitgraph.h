/* The wait-for graph, which turns a cycle of waits between threads into CREEL_DEADLOCK.
 *
 * Other threads can wait for a thread only while it runs a loader or a listener, which it counts in
 * `creel_self.obligations`. A thread with no obligation cannot be on a cycle, so it adds no edge. Each call
 * here takes the graph's mutex, which comes after any container's. */
#ifndef CREEL_LIB_SYNC_WAITGRAPH_H
#define CREEL_LIB_SYNC_WAITGRAPH_H

#include "base/thread.h"

/* Records that the caller is about to wait for `target`. False, and nothing is recorded, if `target` is the
 * caller or already waits for it. A call that will not really sleep must add no edge. */
bool creel_waitgraph_add(struct creel_thread *target);
/* Records that `joiner` waits for the caller, a new thread that waits for nobody. */
void creel_waitgraph_add_joiner(struct creel_thread *joiner);
/* Called by whichever thread ends the wait, at once: an edge that stayed until the waiter woke could suggest
 * a cycle that is already gone. */
void creel_waitgraph_remove(struct creel_thread *waiter);

#endif
