/* What a mailbox does with a file's name. Functions that give an int give 0 or an errno. */
#ifndef CREEL_LIB_MAILBOX_PATH_H
#define CREEL_LIB_MAILBOX_PATH_H

#include <creel/mailbox.h>

/* A name that a later chdir does not change. */
typedef struct creel_path {
    char *folder, *file; /* absolute, in one block that `folder` starts */
} creel_path;

creel_status creel_path_resolve(creel_path *path, const char *given);
void creel_path_free(creel_path *path);

/* Makes a file that `fill` writes and syncs, and gives it its name only after that. */
creel_status creel_path_create(const creel_path *path, unsigned permissions,
                               creel_status (*fill)(int fd, void *ctx), void *ctx);
/* Gives `to` the owner and permissions of `from`, or as much of them as lets in nobody new. */
int creel_path_copy_access(int from, int to);
/* Opens a regular file twice, for two separate descriptions. EAGAIN means that the path changed in between.
 * Unless the mode is CREEL_OPEN_ONLY or CREEL_READ_ONLY, another user's file in a sticky folder is EACCES.
 * After a failure both are -1. */
int creel_path_open_twice(const creel_path *path, creel_open_mode mode, int *first, int *second);
/* Makes the name durable. `fd` is the file. */
int creel_path_sync(const creel_path *path, int fd);
/* ESTALE if the name leads to a file other than `fd`, or with `needs_name` if that file has no name left. */
int creel_path_check(const creel_path *path, int fd, bool needs_name);

#endif
