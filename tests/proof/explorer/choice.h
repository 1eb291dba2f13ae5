/* Every decision of a schedule, drawn from its seed. */
#ifndef PROOF_CHOICE_H
#define PROOF_CHOICE_H

#include <stdint.h>

enum { MAX_ACTORS = 16 };

void choice_begin(uint64_t seed);
uint64_t choice_bits(void);

/* Which thread runs next. `runnable` has a bit for each that can, and is not 0. */
unsigned choice_of_actor(unsigned runnable, unsigned current);

#endif
