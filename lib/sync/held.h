/* For assertions: which mutexes the calling thread holds. The record is the thread's own, so it serves every
 * kind of mutex and changes no struct. Builds without assertions have none. */
#ifndef CREEL_LIB_SYNC_HELD_H
#define CREEL_LIB_SYNC_HELD_H

#include "base/assert.h"

#include <stdbool.h>

union creel_mutex;

/* Only for use inside CREEL_ASSERT. */
bool creel_mutex_is_held(const union creel_mutex *mutex);
bool creel_holds_no_mutex(void);

#define CREEL_ASSERT_HELD(mutex) CREEL_ASSERT(creel_mutex_is_held(mutex))

#ifdef CREEL_ASSERTIONS
void creel_held_add(const union creel_mutex *mutex);
void creel_held_remove(const union creel_mutex *mutex);
#else
#define creel_held_add(mutex) (void)0
#define creel_held_remove(mutex) (void)0
#endif

#endif
