/* Small mailboxes in known states, and what may happen when one is damaged. */
#ifndef TESTS_MAILBOX_SAMPLES_H
#define TESTS_MAILBOX_SAMPLES_H

#include "mailbox/scratch.h"

enum { SAMPLE_MAX_MESSAGE = 300 };

/* A message's size and bytes follow from its id. */
size_t sample_size(uint64_t id);
void sample_put(creel_mailbox *mailbox, uint64_t id);
/* Requires that the next message is this one, and is whole. */
creel_receipt sample_get(creel_mailbox *mailbox, uint64_t id);

typedef enum sample_kind {
    SAMPLE_BUSY,     /* 1 to 20 are done, but 17 and 19 are taken and 18 is returned; 21 to 23 wait */
    SAMPLE_SEALED,   /* the same, and sealed. Only in format 2 was it then closed */
    SAMPLE_MID_PUT,  /* the putter of 23 died just after committing */
    SAMPLE_MID_DONE, /* a getter died just after committing the done of 20 */
    SAMPLE_KINDS
} sample_kind;

enum { SAMPLE_LAST_ID = 23 };
/* A bit for each message that is not done. */
#define SAMPLE_UNFINISHED (UINT64_C(7) << 17 | UINT64_C(7) << 21)

/* Returns the handle that has the taken messages, and the receipt for 17. */
creel_mailbox *sample_open_busy(const char *path, creel_receipt *oldest);
void sample_make(file_image *image, sample_kind kind);

typedef enum sample_outcome {
    OUTCOME_REFUSED,  /* it did not open, and was left unchanged */
    OUTCOME_REPORTED, /* it opened, and a check said that it was damaged */
    OUTCOME_AS_TORN,  /* it had not been closed, and a damaged message was taken for a torn one */
    OUTCOME_HARMLESS, /* every message came whole */
    OUTCOME_KINDS
} sample_outcome;

/* Returns a bit for each message that is not done. It must be whole. */
uint64_t sample_list(creel_mailbox *mailbox);
/* Salvages a damaged copy of a sample, of either format, and then opens and drains it. Fails the test on a
 * wrong byte, the loss of a message that the damage did not touch, or a silent loss from a closed file. */
sample_outcome sample_judge(const file_image *damaged, file_image *sound);
/* Makes every kind of call on a sample that is damaged while it is open. Only wrong bytes fail the test. */
void sample_exercise_open(const file_image *sound, size_t offset, unsigned char flip);
/* Damages an image in one of several ways, as the seed chooses. */
void sample_damage(file_image *image, uint64_t seed);

#endif
