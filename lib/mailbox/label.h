/* The two labels: finding a file's layout from them, and the record that they keep. */
#ifndef CREEL_LIB_MAILBOX_LABEL_H
#define CREEL_LIB_MAILBOX_LABEL_H

#include "mailbox/format.h"

/* Reads the header of an open file, of either format. For a salvage, `is_lenient` accepts a file that has
 * lost its first label or has the wrong length. */
creel_status creel_label_find_layout(int fd, bool is_lenient, creel_file_layout *layout);

/* The rest are for a mapping of format 2. */

/* Writes the labels of a new file, with no record yet. */
void creel_label_initialize(const creel_file_layout *layout);
/* Whether both have the right header and a valid record. */
bool creel_labels_are_sound(const creel_file_layout *layout);
/* The newest valid record. Its serial is 0 if there is none. */
creel_file_record creel_record_read(const creel_file_layout *layout);
/* Makes `record` the newest, in memory. The caller is alone, or holds the put lock. */
void creel_record_write(const creel_file_layout *layout, creel_file_record record);
/* What a clean record has as its `index_checksum`. */
uint64_t creel_record_index_checksum(const creel_file_layout *layout);

#endif
