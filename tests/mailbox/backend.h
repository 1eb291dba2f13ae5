/* What contract.c needs of a back end. Each back end's unit program defines these. */
#ifndef TESTS_MAILBOX_BACKEND_H
#define TESTS_MAILBOX_BACKEND_H

#include <creel/mailbox.h>

/* False for a broker, which has no ids, join, seal or check. */
extern const bool backend_is_file;

/* Makes a new, empty mailbox for the running test, with room for messages of 256 KiB. 0 is the default. */
void backend_create(size_t max_taken);
/* Opens another handle on it. A child process may call this too. */
creel_mailbox *backend_open(void);
/* Returns once `count` threads sleep in a get. */
void backend_await_waiters(size_t count);

#endif
