/* Stand-ins, put in by the linker's --wrap, for all that the library asks of the system. */
#ifndef PROOF_SEAMS_H
#define PROOF_SEAMS_H

#include "support/wrap.h"

#include <stdbool.h>

/* Chooses the machine that the library believes it runs on. */
void seams_begin(void);
/* Fails if a mutex or a parker was never destroyed. */
void seams_end(void);

/* Makes the calling thread look new to the library, so that a schedule owes nothing to earlier ones. */
void seams_reset_thread(void);
bool seams_holds_mutex(unsigned thread);
bool seams_is_waiting(unsigned thread);
/* Fails, saying that `event` happened, if the calling thread holds a mutex. */
void seams_require_unlocked(const char *event);

#endif
