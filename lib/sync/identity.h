/* A number that stands for the calling thread. */
#ifndef CREEL_LIB_SYNC_IDENTITY_H
#define CREEL_LIB_SYNC_IDENTITY_H

#include "base/thread.h"

CREEL_COLD uint64_t creel_choose_thread_name(void);

/* Never 0, and never another thread's. The address of `creel_self` would not do: a new thread may be given
 * that of one that ended holding a lock. */
static inline uint64_t creel_thread_name(void)
{
    return CREEL_LIKELY(creel_self.name) ? creel_self.name : creel_choose_thread_name();
}

#endif
