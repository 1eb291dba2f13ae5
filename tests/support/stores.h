/* Shows, without timing, that a read stores to nothing that another reader needs: it runs with all that the
 * library has allocated made read-only. */
#ifndef TESTS_STORES_H
#define TESTS_STORES_H

#include "sync/readers.h"

/* Call it before making the object. False under a detector, where reads lock; the test then returns. */
bool test_watch_stores(void);
/* Whether `read` leaves the heap alone, but for the first cache line of one of these stripes. `readers` may
 * be NULL. */
bool test_stores_only_to_a_stripe(const creel_readers *readers, void (*read)(void *ctx), void *ctx);

#endif
