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
    bool is_users; /* constant: it came from creel_event_create */

    /* A follower is set when its leader is. The root is the event at the head of its chain of leaders. It
     * lists all its followers, each after its leader, so a chain of any length needs no recursion. The root's
     * mutex guards the list and comes before a follower's, and a follower is set with both held. */
    creel_event *leader, *root; /* NULL and itself, unless it is a follower */
    creel_link link;            /* the list's head in a root */
};

void creel_event_init(creel_event *event);
/* Makes a new event follow the thread's stop event, if there is one, until it is finished. */
void creel_event_follow_stop(creel_event *event);
void creel_event_finish(creel_event *event);

#endif
