/* What a mailbox needs from the operating system, for a file that is open. path.h has what needs a name.
 * Functions that give an int give 0 or an errno. */
#ifndef CREEL_LIB_MAILBOX_OS_H
#define CREEL_LIB_MAILBOX_OS_H

#include "mailbox/format.h"

/* An offset that is a multiple of this can be mapped on every machine. */
enum { CREEL_LARGEST_PAGE = 65536 };

/* The status for an errno or 0. It sets errno. */
creel_status creel_os_status(int error);

typedef enum creel_medium {
    CREEL_ON_DISK,
    CREEL_IN_MEMORY, /* where a sync could save nothing */
    CREEL_REMOTE     /* where other machines may use the file, and see neither its locks nor its mapping */
} creel_medium;
creel_medium creel_os_medium(int fd);

/* Closes it unless it is -1, and leaves -1. */
void creel_os_close(int *fd);
int creel_os_size(int fd, uint64_t *size);
/* What lies beyond the end of the file reads as zeros. */
int creel_os_read(int fd, void *bytes, size_t size, uint64_t offset);
int creel_os_write(int fd, const void *bytes, size_t size, uint64_t offset);
int creel_os_truncate(int fd, uint64_t size);
/* Makes the first `size` bytes the file's own, so that no later store to a mapping can lack disk space. A
 * copy may have left holes, or blocks that two files share. */
int creel_os_reserve(int fd, uint64_t size);
int creel_os_map(int fd, bool is_writable, creel_file_layout *layout);
/* A mapping reads one page at a time, so a scan first asks for its first `size` bytes. */
void creel_os_read_ahead(const creel_file_layout *layout, uint64_t size);
/* Does nothing unless it is mapped. */
void creel_os_unmap(creel_file_layout *layout);
/* It does nothing in memory. */
int creel_os_sync(int fd);
/* Syncs the pages of a mapping from the byte at `start` on. */
int creel_os_sync_mapped(int fd, const creel_file_layout *layout, uint64_t start);

typedef enum creel_byte_lock { CREEL_BYTE_UNLOCKED, CREEL_BYTE_SHARED, CREEL_BYTE_EXCLUSIVE } creel_byte_lock;

/* Changes this description's lock on one byte. It never waits: a conflict is EAGAIN. */
int creel_os_lock_byte(int fd, uint64_t offset, creel_byte_lock lock);
/* Whether another description's lock on any of these bytes would conflict with `lock`. An error is a yes. */
bool creel_os_would_conflict(int fd, uint64_t offset, uint64_t count, creel_byte_lock lock);

/* In nanoseconds since 1970. */
int64_t creel_os_wall_clock(void);

#endif
