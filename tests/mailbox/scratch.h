/* Files for the mailbox's tests to work on. It needs no Check, so the long-running programs use it too. */
#ifndef TESTS_MAILBOX_SCRATCH_H
#define TESTS_MAILBOX_SCRATCH_H

#include "mailbox/os.h"

/* A folder that is made on first use, and removed with its files when the process that made it exits. It
 * is in memory, where thousands of opens are quick. disk.h makes it look like a disk. */
const char *scratch_folder(void);

typedef struct scratch_name {
    char path[512];
} scratch_name;
scratch_name scratch_file(const char *name);

creel_mailbox *open_existing(const char *path);
creel_mailbox *open_to_read(const char *path);
/* Replaces any file at `path`. */
creel_mailbox *open_fresh(const char *path, creel_mailbox_options options);

/* Lets go of a handle as the death of its process would. */
void abandon(creel_mailbox *mailbox);

/* A small file's contents. */
typedef struct file_image {
    size_t size;
    _Alignas(128) unsigned char bytes[CREEL_LARGEST_PAGE + 16384]; /* a rewrite puts its image that far on */
} file_image;

void image_read(file_image *image, const char *path);
/* Writes over the file in place, so that handles that have it open see the new contents. */
void image_write(const file_image *image, const char *path);
bool image_equals(const file_image *a, const file_image *b);
/* Where the parts of a sound image are. */
creel_file_layout image_layout(file_image *image);
/* Makes the header's checksum right again. */
void image_sign(file_image *image);

#endif
