/* A stand-in for the kernel's futex, on which the fast mutex is explored. */
#ifndef PROOF_FUTEX_H
#define PROOF_FUTEX_H

#include <stdbool.h>

void futex_begin(void);

/* From now on an unlock may fail to see a sleeper, as it can on a real CPU, where its load of the sleeper
 * word may run ahead of its store to the mutex. Sleeps may also be interrupted, as by a signal. */
void futex_allow_missed_wake_ups(void);
/* How many sleeps of this schedule ran until their deadline. */
unsigned futex_timeouts(void);
/* How many naps the calling thread has taken. */
unsigned futex_own_naps(void);

#endif
