/* The index as a whole: checking it against the blocks, and making it again from them. Nobody else may be
 * changing the file. */
#ifndef CREEL_LIB_MAILBOX_INDEX_H
#define CREEL_LIB_MAILBOX_INDEX_H

#include "mailbox/survey.h"

/* Gives CREEL_OK, CREEL_DAMAGED or CREEL_NO_MEMORY. It reads no body, and changes nothing. */
creel_status creel_file_audit(const creel_file_layout *layout, const creel_file_record *record);
/* Keeps the survey's messages and their leases, and frees every other block and lease. It leaves the leases'
 * order to creel_order_restart. */
creel_status creel_file_rebuild(const creel_file_layout *layout, const creel_survey *survey);

#endif
