/* What a mailbox file needs from the operating system. Every call that only Linux has is behind this header.
 * Functions that give an int give 0 or an errno. */
#ifndef CREEL_LIB_MAILBOX_SYSTEM_H
#define CREEL_LIB_MAILBOX_SYSTEM_H

#include "mailbox/format.h"

/* Whether there are open-file-description locks, and the file's words are this machine's atomic words. */
bool creel_system_has_mailboxes(void);

/* Makes a file that appears whole, with its space reserved, or not at all. */
int creel_system_create(const char *path, unsigned permissions, const creel_file_header *header);
/* Opens a regular file twice, for two separate descriptions. EAGAIN means that the path changed in between.
 * With `must_trust`, another user's file in a sticky folder is EACCES. After a failure both are -1. */
int creel_system_open_twice(const char *path, bool must_trust, int *first, int *second);
/* Closes it unless it is -1, and leaves -1. */
void creel_system_close(int *fd);
/* Reads as much of the header as the file has. */
int creel_system_read_header(int fd, creel_file_header *header, uint64_t *file_size);
/* Fills any holes, which a copy may have left, so that no later access to the mapping can lack disk space. */
int creel_system_fill_holes(int fd);
int creel_system_map(int fd, creel_file_layout *layout);
/* Does nothing unless it is mapped. */
void creel_system_unmap(creel_file_layout *layout);

typedef enum creel_byte_lock { CREEL_BYTE_UNLOCKED, CREEL_BYTE_SHARED, CREEL_BYTE_EXCLUSIVE } creel_byte_lock;

/* Changes this description's lock on one byte. It never waits: a conflict is EAGAIN. */
int creel_system_lock_byte(int fd, uint64_t offset, creel_byte_lock lock);
/* Whether another description has an exclusive lock on any of these bytes. In doubt, it says so. */
bool creel_system_is_locked(int fd, uint64_t offset, uint64_t count);

#endif
