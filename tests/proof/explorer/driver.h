/* What history.c offers to the two files that drive a history: race.c and tests/proof/models.c. Each of
 * them defines history_scale, history_race and history_check. */
#ifndef PROOF_DRIVER_H
#define PROOF_DRIVER_H

#include "history.h"

const subject *history_subject(void);

call history_invent(unsigned kind, unsigned key);
/* Leaves out some operations at random, so that the others meet more often. */
void history_choose_weights(void);
call history_choose_call(void);

/* Makes the call on the real object, and records what it gave and when. */
void history_perform(call *request);
/* Applies a call that was made to `model`, and says whether the model gives the same result. */
bool history_agrees(void *model, const call *made);
/* Does both for a call that no other overlaps, and fails if they differ. */
void history_call_alone(call request);
void history_run_checker(void);

void history_print(size_t lane_number, const call *made);

#endif
