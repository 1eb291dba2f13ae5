/* Forced into every file of the explorer's copy of the library. */
#ifndef PROOF_BEFORE_ATOMIC_H
#define PROOF_BEFORE_ATOMIC_H

void seams_before_atomic(void);
#define CREEL_BEFORE_ATOMIC() seams_before_atomic()

#endif
