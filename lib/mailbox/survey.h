/* A survey finds the intact messages of a file, of either format, and writes nothing to it. Recovery,
 * migration, resizing, salvage and listing all start with one. It takes no lock, and bears with writers. */
#ifndef CREEL_LIB_MAILBOX_SURVEY_H
#define CREEL_LIB_MAILBOX_SURVEY_H

#include "mailbox/format1.h"

typedef struct creel_survey_entry {
    uint64_t id;
    uint32_t first_block;
    uint32_t lease; /* or CREEL_NO_LEASE */
} creel_survey_entry;

typedef struct creel_survey {
    const creel_file_layout *layout;
    creel_format1 old; /* for that format */
    /* The file's record, with the totals up to date, and with `last_id` past any id that was used. */
    creel_file_record record;

    creel_survey_entry *entries; /* the messages that are not done, by rising id */
    size_t count, room;
    uint64_t blocks_used, largest; /* by those messages; the largest's size */

    uint64_t lost;           /* messages that are known to be damaged or missing */
    uint64_t damaged_blocks; /* that no power cut could have left as they are */

    unsigned char *body; /* of the message that was read last. It has a byte to spare */
    size_t body_room;
} creel_survey;

/* `is_live` says that some handle has the file open. Whatever the status, the survey must be freed. */
creel_status creel_survey_take(creel_survey *survey, const creel_file_layout *layout, bool is_live);
void creel_survey_free(creel_survey *survey);

/* Reads an entry's message into `body`. False if it has been done since the survey. */
bool creel_survey_read(const creel_survey *survey, const creel_survey_entry *entry, creel_file_head *head);
/* Copies an entry's lease. That is vacant, with no deliveries, if it has none. */
void creel_survey_lease(const creel_survey *survey, const creel_survey_entry *entry, creel_file_lease *lease);
/* NULL if there is none with this id. */
creel_survey_entry *creel_survey_find(const creel_survey *survey, uint64_t id);

static inline bool creel_survey_found_damage(const creel_survey *survey)
{
    return survey->lost > 0 || survey->damaged_blocks > 0;
}

#endif
