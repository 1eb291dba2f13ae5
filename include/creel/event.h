/* A flag that threads wait for. See creel_event(3). */
#ifndef CREEL_EVENT_H
#define CREEL_EVENT_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_event creel_event;

CREEL_MUST_CHECK creel_status creel_event_create(creel_event **event);
void creel_event_destroy(creel_event *event);

/* Wakes every waiter, even if a clear follows at once. */
void creel_event_set(creel_event *event);
void creel_event_clear(creel_event *event);
bool creel_event_is_set(creel_event *event);
creel_status creel_event_wait(creel_event *event, creel_timeout timeout);
/* A descriptor that polls readable while the event is set. Never read or close it. */
creel_status creel_event_fd(creel_event *event, int *fd);

/* Makes `event` (or NULL, for none) the calling thread's stop event, and returns the one before. While it is
 * set, the thread's calls give CREEL_CANCELLED where they would have slept. */
creel_event *creel_stop_on(creel_event *event);
bool creel_stop_requested(void);

CREEL_END_DECLS

#endif
