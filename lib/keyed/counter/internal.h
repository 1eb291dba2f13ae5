/* A count is its entry in the main table, plus what the stripes hold back for it.
 *
 * Every add holds one stripe, which is nearly always its own thread's. So holding every stripe is enough to
 * have the whole counter, and that is how reads are exact.
 *
 * Until two threads meet there is only the first stripe. Its holder has the whole counter, so adds go
 * straight to the main table, with no slot and no second lock. */
#ifndef CREEL_LIB_KEYED_COUNTER_INTERNAL_H
#define CREEL_LIB_KEYED_COUNTER_INTERNAL_H

#include "keyed/counter/stripe.h"

#include <creel/counter.h>

struct creel_counter {
    /* These three change only under the first stripe's mutex, so its holder knows every stripe. */
    creel_published last_stripe; /* one less than a power of two. It publishes the stripes up to it */
    creel_published cpus_seen;   /* a bit for each CPU on which an add has had to wait */
    creel_stripe *stripes[CREEL_MAX_SHARDS];

    creel_shards shards;
    creel_stripe first;
    size_t repeats; /* adds to existing keys while there was one stripe, whose mutex guards this */
};

/* Brings the number of stripes up to `count`, a power of two, as far as there is memory. */
void creel_counter_add_stripes_locked(creel_counter *counter, size_t count);
/* With nothing locked: an add on this CPU has found its stripe held. */
void creel_counter_note_cpu(creel_counter *counter, int number);

#endif
