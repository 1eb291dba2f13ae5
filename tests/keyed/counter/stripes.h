/* Gives a counter the stripes that it would get if threads met in it. */
#ifndef TESTS_COUNTER_STRIPES_H
#define TESTS_COUNTER_STRIPES_H

#include "keyed/counter/internal.h"

static inline void force_stripes(creel_counter *counter)
{
    creel_mutex_lock(&counter->first.mutex);
    creel_counter_add_stripes_locked(counter, 2);
    creel_mutex_unlock(&counter->first.mutex);
}

#endif
