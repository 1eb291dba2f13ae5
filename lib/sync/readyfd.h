/* A descriptor that polls readable while its owner is ready. The owner's mutex guards it. Starts zeroed, and
 * costs nothing until it is opened. */
#ifndef CREEL_LIB_SYNC_READYFD_H
#define CREEL_LIB_SYNC_READYFD_H

#include <creel/common.h>

typedef struct creel_readyfd {
    bool is_open, is_ready;
    int read_end, write_end; /* the same, unless it is a pipe */
    int64_t due;             /* what a timer is set to */
} creel_readyfd;

/* Opens it, not ready, unless it is open. The caller then updates it. */
creel_status creel_readyfd_open(creel_readyfd *ready, int *fd);
creel_status creel_readyfd_open_timer(creel_readyfd *ready, int *fd);
void creel_readyfd_close(creel_readyfd *ready);

/* Both do nothing unless it is open. A timer is ready from `due` on, with no further call. */
void creel_readyfd_update(creel_readyfd *ready, bool is_ready);
void creel_readyfd_update_timer(creel_readyfd *ready, int64_t due);

#endif
