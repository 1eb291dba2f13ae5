/* Stepping aside for a starving thread. A thread that unlocks a mutex and locks it again at once would always
 * beat a sleeper, who needs microseconds to wake. So an unlock that wakes a starving sleeper notes that its
 * thread owes a turn. It cannot wait there, because the thread may hold other locks. The thread steps aside
 * when it holds none: at the start of its next call, or between the steps of a long one.
 *
 * Nothing is reserved for the sleeper, which may be stalled. */
#ifndef CREEL_LIB_SYNC_ASIDE_H
#define CREEL_LIB_SYNC_ASIDE_H

#include "base/compiler.h"

void creel_owe_turn(void);
/* Naps once if the thread has only just come to owe a turn. The caller holds no mutex. */
CREEL_COLD void creel_step_aside(void);

#endif
