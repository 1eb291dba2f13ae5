/* Checks of the library's own invariants. Test builds define CREEL_ASSERTIONS, and users' builds do not. */
#ifndef CREEL_LIB_BASE_ASSERT_H
#define CREEL_LIB_BASE_ASSERT_H

#ifdef CREEL_ASSERTIONS
#undef NDEBUG /* which a packager's flags may define */
#include <assert.h>
#define CREEL_ASSERT(condition) assert(condition)
#define CREEL_ASSUME(condition) assert(condition)
#else
/* The condition is compiled, so that it cannot go stale, but it is not evaluated. */
#define CREEL_ASSERT(condition) ((void)sizeof(!(condition)))
/* An assertion that the optimizer may rely on, to spare a later test. The condition has no side effects. */
#define CREEL_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())
#endif

#endif
