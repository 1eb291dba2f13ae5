/* Writing a whole mailbox: a new one, or one with the messages of a survey. */
#ifndef CREEL_LIB_MAILBOX_IMAGE_H
#define CREEL_LIB_MAILBOX_IMAGE_H

#include "mailbox/survey.h"

/* Writes an image over the zeros from `start` on, and syncs it. It has no index, which its first opener will
 * build. `from` may be NULL. Otherwise its messages must fit, and `*saved` counts those that it copied. */
creel_status creel_image_write(int fd, uint64_t start, const creel_file_header *header,
                               const creel_survey *from, uint64_t *saved);

/* The rest are for a caller that has the file to itself. */

/* Replaces the file's contents by a new image with the sizes in `options` that are not 0. CREEL_FULL or
 * CREEL_TOO_BIG if the messages would not fit. creel_image_settle must follow, whatever the status. */
creel_status creel_image_rewrite(int fd, const creel_survey *from, const creel_mailbox_options *options);
/* Finds the file's layout, after finishing a rewrite that was committed, or undoing one that was not. */
creel_status creel_image_settle(int fd, creel_file_layout *layout);
/* The header for a survey's file with the sizes in `options` that are not 0. */
creel_status creel_image_header(creel_file_header *header, const creel_survey *from,
                                const creel_mailbox_options *options);

#endif
