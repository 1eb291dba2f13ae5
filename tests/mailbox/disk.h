/* Makes the scratch folder act as a disk that can fail or lose power, by wrapping the system's calls. */
#ifndef TESTS_MAILBOX_DISK_H
#define TESTS_MAILBOX_DISK_H

#include "mailbox/scratch.h"

enum { DISK_EXT4 = 0xEF53, DISK_NFS = 0x6969 };

/* A test sets these before it starts a thread. */
extern struct disk_settings {
    uint32_t kind; /* what statfs says, or 0 for the truth */
    bool has_no_proc;
    int fallocate_error;
    /* Runs before each sync of a file or a folder. It returns 0, or the errno with which that sync fails. */
    int (*before_sync)(void);
} disk;

size_t disk_syncs(void);
/* How many bytes have gone through pwrite. */
size_t disk_bytes_written(void);

/* The rest are for one thread. They keep every version that each sector of one file has had since its last
 * sync. A new file takes the place of the one that is recorded. */

/* Records the file at `path`, which is wholly on disk, or else waits for a new one. `on_change` is called
 * wherever a cut is worth trying: before each call that writes or syncs, and after each sync. */
void disk_record(const char *path, void (*on_change)(void));
void disk_stop_recording(void);
/* Makes an image that a power cut could leave now. False if the file would have no name. */
bool disk_cut(file_image *image, uint64_t *seed);

#endif
