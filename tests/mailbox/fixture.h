/* What the unit tests of the mailbox file share. */
#ifndef TESTS_MAILBOX_FIXTURE_H
#define TESTS_MAILBOX_FIXTURE_H

#include "mailbox/backend.h"
#include "mailbox/messages.h"
#include "mailbox/samples.h"
#include "support/harness.h"

#include <sys/types.h>

/* The running test's file, which backend_open opens. */
const char *fixture_path(void);
/* Makes that file, with room for `blocks` small messages, and for one of 300 bytes. */
creel_mailbox *open_small(size_t blocks, size_t max_taken);
/* Reads the sample that a release wrote, from data/. */
void read_stored(file_image *image, const char *release, sample_kind kind);

/* From now on a sleep ends only if it is woken, so that the tick cannot hide a lost wake-up. */
void turn_tick_off(void);
/* How many sleeps have begun, and how many times the system has been asked to wake a sleeper. */
size_t sleeps_begun(void);
size_t wakes_sent(void);
/* The most that any sleep of this thread was allowed to last, in nanoseconds. */
int64_t longest_sleep(void);
/* Returns once some thread has napped, as it does between attempts on a lock. */
void await_nap(void);
/* How many times the system has been asked whether some other handle is alive. */
size_t probes_made(void);

/* Runs `prepare` in a child, on a handle of its own, and returns once that child has stopped itself. */
pid_t start_stopped_child(void (*prepare)(creel_mailbox *mailbox));
void kill_child(pid_t child);

#endif
