/* The check of a whole mailbox file. */
#ifndef CREEL_LIB_MAILBOX_AUDIT_H
#define CREEL_LIB_MAILBOX_AUDIT_H

#include "mailbox/format.h"

typedef enum creel_audit_depth { CREEL_AUDIT_STRUCTURE, CREEL_AUDIT_BODIES } creel_audit_depth;

/* Gives CREEL_OK, CREEL_DAMAGED or CREEL_NO_MEMORY, and writes nothing to the file. The caller holds both
 * locks, or has the file to itself. */
creel_status creel_file_audit(const creel_file_layout *layout, creel_audit_depth depth);

#endif
