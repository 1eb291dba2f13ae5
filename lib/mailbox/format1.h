/* Reads format 1, which release 1.1 wrote. There the index is the truth, and the blocks have no tags. */
#ifndef CREEL_LIB_MAILBOX_FORMAT1_H
#define CREEL_LIB_MAILBOX_FORMAT1_H

#include "mailbox/format.h"

typedef struct creel_format1_ledger {
    uint64_t take, free, delivered, done, drains;
    uint32_t first_vacant, returned, first_returned, last_returned;
} creel_format1_ledger;

/* The index as it was when the walk began, with whatever a dead process had committed. */
typedef struct creel_format1 {
    const creel_file_layout *layout;
    uint64_t count;
    creel_format1_ledger ledger;
    uint64_t changed_lease, changed_owner, changed_deliveries;
    uint32_t *places; /* for each returned lease, its place in their list, from 1 */
    bool is_sound;    /* the index accounts for every message */
} creel_format1;

/* Fills in the record, and calls `found` for each message that is not done, perhaps more than once. If the
 * index is not sound, that includes any block that might start one. False means no memory, as it does from
 * `found`. */
bool creel_format1_walk(creel_format1 *old, const creel_file_layout *layout, creel_file_record *record,
                        bool (*found)(uint32_t block, const creel_file_head *head, void *ctx), void *ctx);
/* Whether a message has been put, taken or done since. */
bool creel_format1_has_changed(const creel_format1 *old);
void creel_format1_free(creel_format1 *old);

/* These are like those of blocks.h, and give format 2's structs. */
bool creel_format1_read_head(const creel_file_layout *layout, uint32_t block, creel_file_head *head);
bool creel_format1_read_body(const creel_file_layout *layout, uint32_t first, const creel_file_head *head,
                             void *body);
void creel_format1_read_lease(const creel_format1 *old, uint32_t index, creel_file_lease *lease);

#endif
