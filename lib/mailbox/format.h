/* Version 1 of the mailbox file, which creel-mailbox(5) specifies. Every release must go on reading it.
 *
 * A message is a chain of blocks. The ring holds block numbers, and three cursors that only grow divide it:
 * from `take` to `put` are the blocks of the queued messages, and from `put` to `free` the vacant ones. A
 * message that has been delivered is in the ring no more: a lease records it until it is done, and its blocks
 * then rejoin the ring at `free`. So a slow message holds up no other. */
#ifndef CREEL_LIB_MAILBOX_FORMAT_H
#define CREEL_LIB_MAILBOX_FORMAT_H

#include "mailbox/words.h"

#include <creel/mailbox.h>

#define CREEL_FILE_MAGIC "creelmbx"
#define CREEL_FILE_MAX_BYTES (UINT64_C(1) << 36) /* for the capacity, and for one message */
#define CREEL_FILE_MAX_TAKEN (UINT64_C(1) << 24)
/* A flag that is set holds this, so that a few flipped bits can neither set nor clear it. */
#define CREEL_FILE_TRUE UINT64_C(0xA5A5A5A5A5A5A5A5)
/* Handles are numbered from here up to twice this. */
#define CREEL_FILE_FIRST_HANDLE (UINT64_C(1) << 61)

enum { CREEL_FILE_VERSION = 1, CREEL_FILE_BLOCK = 128 };

/* Written once, when the file is made. */
typedef struct creel_file_header {
    char magic[8];
    uint64_t version;
    uint64_t required_features, optional_features; /* none of either is defined yet */
    uint64_t capacity, max_message, max_taken;
    uint64_t reserved[8];
    uint64_t checksum; /* of all the above */
} creel_file_header;

/* A lease's owner, when that is no handle. */
enum { CREEL_LEASE_VACANT, CREEL_LEASE_RETURNED };

typedef struct creel_file_lease {
    uint64_t owner, deliveries;
    uint64_t id, size;
    uint32_t first_block;
    uint32_t next; /* in the list of vacant or of returned leases. A count ends each list */
} creel_file_lease;

/* The start of a message's first block. The body follows. */
typedef struct creel_file_message {
    uint64_t id;
    uint64_t position; /* the put cursor when it was put */
    uint64_t size;
    uint64_t checksum; /* of the body */
} creel_file_message;

/* All that getters keep, but for the leases. `delivered - done` leases are in use. */
typedef struct creel_file_ledger {
    uint64_t take, free;
    uint64_t delivered; /* the id of the last message to leave the ring */
    uint64_t done;
    uint64_t drains; /* how many times a done has left the mailbox empty */
    uint32_t first_vacant;
    uint32_t returned, first_returned, last_returned;
} creel_file_ledger;

/* One change by a getter: the whole new ledger, and the new state of one lease. */
typedef struct creel_file_redo {
    creel_file_ledger ledger;
    uint64_t lease, owner, deliveries;
} creel_file_redo;

/* The first 1024 bytes. Words that different processes write are on different cache lines. */
typedef struct creel_file_control {
    creel_file_header header;

    _Alignas(128) creel_file_lock put_lock; /* guards the next three, and the vacant blocks and their links */
    uint64_t put;                           /* the cursor after the first `settled` messages */
    creel_file_mark settled;                /* lags behind `count` only in the middle of a put */
    uint64_t next_put;                      /* the cursor after `count` messages, while `settled` lags */

    _Alignas(128) creel_file_word count; /* of messages ever put. Storing it commits a put */
    creel_file_word sealed;

    _Alignas(128) creel_file_lock get_lock; /* guards the next three, the leases, and writes to the ring */
    creel_file_mark armed;                  /* setting it commits `redo` */
    creel_file_ledger ledger;
    creel_file_redo redo;

    _Alignas(128) creel_file_word free; /* the ledger's cursor, for putters to read */

    _Alignas(128) creel_file_signal items;
    creel_file_signal room, idle;

    _Alignas(128) unsigned char reserved[128];
} creel_file_control;

/* The sizes that follow from a header, and where the parts of a mapped file are. Nothing here is read from
 * the file again, so a damaged file cannot move the bounds. */
typedef struct creel_file_layout {
    uint64_t capacity, max_message;
    uint32_t lease_count, block_count;
    uint32_t spare_blocks; /* those beyond the capacity: enough for the largest message */
    uint32_t ring_mask;
    uint64_t ring_at, links_at, blocks_at, size;

    creel_file_control *control;
    creel_file_lease *leases;
    uint32_t *ring;
    uint32_t *links; /* for each block, the next of its message */
    unsigned char *blocks;
} creel_file_layout;

/* Gives CREEL_TOO_BIG for options past the format's limits. */
creel_status creel_file_header_make(creel_file_header *header, const creel_mailbox_options *options);
/* Checks the header of a file of `file_size` bytes. If the file ends inside it, the rest is not read. */
creel_status creel_file_header_check(const creel_file_header *header, uint64_t file_size);
/* The sizes for a valid header. */
creel_file_layout creel_file_layout_of(const creel_file_header *header);
void creel_file_layout_place(creel_file_layout *layout, void *mapping);
/* Makes an empty mailbox in a mapping of zeros. */
void creel_file_initialize(const creel_file_layout *layout, const creel_file_header *header);

/* Returns CREEL_DAMAGED, and sets errno as creel_mailbox(3) says for data that contradicts itself. */
CREEL_COLD creel_status creel_file_damaged(void);

static inline bool creel_is_handle_number(uint64_t number)
{
    return number / CREEL_FILE_FIRST_HANDLE == 1;
}

/* `size` is at most CREEL_FILE_MAX_BYTES. */
static inline uint32_t creel_file_blocks_for(uint64_t size)
{
    return (uint32_t)((sizeof(creel_file_message) + size + CREEL_FILE_BLOCK - 1) / CREEL_FILE_BLOCK);
}

static inline uint32_t *creel_file_ring_at(const creel_file_layout *layout, uint64_t position)
{
    return &layout->ring[position & layout->ring_mask];
}

/* NULL if there is no such block. */
static inline creel_file_message *creel_file_message_at(const creel_file_layout *layout, uint32_t block)
{
    if (block >= layout->block_count)
        return NULL;
    return (creel_file_message *)(void *)(layout->blocks + (size_t)block * CREEL_FILE_BLOCK);
}

/* The message at a position in the ring, or NULL unless it is the one with this id and ends by `limit`. */
static inline const creel_file_message *creel_file_queued(const creel_file_layout *layout, uint64_t position,
                                                          uint64_t id, uint64_t limit)
{
    const creel_file_message *message = creel_file_message_at(layout, *creel_file_ring_at(layout, position));
    if (!message || message->id != id || message->position != position ||
        message->size > layout->max_message || creel_file_blocks_for(message->size) > limit - position)
        return NULL;
    return message;
}

/* Copies a message's body, and says whether it matches its checksum. */
bool creel_file_read_body(const creel_file_layout *layout, uint32_t first_block, void *body, size_t size);
/* The blocks must be linked already. */
void creel_file_write_body(const creel_file_layout *layout, uint32_t first_block, const void *body,
                           size_t size);

#endif
