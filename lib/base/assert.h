/* Checks of the library's own invariants. Test builds define CREEL_ASSERTIONS, and users' builds do not. */
#ifndef CREEL_LIB_BASE_ASSERT_H
#define CREEL_LIB_BASE_ASSERT_H

#ifdef CREEL_ASSERTIONS
#include <assert.h>
#define CREEL_ASSERT(condition) assert(condition)
#else
/* The condition is compiled, so that it cannot go stale, but it is not evaluated. */
#define CREEL_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
