/* An event that lives inside another object or on the stack, as a task's stop event does. */
#ifndef CREEL_LIB_COORD_EVENT_INTERNAL_H
#define CREEL_LIB_COORD_EVENT_INTERNAL_H

#include "sync/readyfd.h"
#include "sync/version.h"
#include "sync/waitq.h"

#include <creel/event.h>

struct creel_event {
    creel_flag flag;
    creel_readyfd fd; /* guarded by the flag's mutex */
    /* Odd while the flag and the descriptor change, so that a reader without the mutex finds them agreeing.
     */
    creel_version_word version;
};

void creel_event_init(creel_event *event);
void creel_event_finish(creel_event *event);

#endif
