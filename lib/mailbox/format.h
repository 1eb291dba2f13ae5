/* Format 2 of the mailbox file, which creel-mailbox(5) specifies.
 *
 * The blocks are the truth: each message is a chain of them that proves itself by checksums. The label keeps
 * what the messages cannot tell, at both ends of the file. All the rest is an index, which puts do not
 * sync, and which is rebuilt from the blocks unless the file was closed cleanly.
 *
 * The index has a ring of block numbers, and three cursors that only grow divide it: from `take` to `put` are
 * the blocks of the queued messages, and from `put` to `free` the vacant ones. A message that has been
 * delivered is in the ring no more: a lease records it until it is done, and its blocks then rejoin the ring
 * at `free`. So a slow message holds up no other. */
#ifndef CREEL_LIB_MAILBOX_FORMAT_H
#define CREEL_LIB_MAILBOX_FORMAT_H

#include "mailbox/words.h"

#include <creel/mailbox.h>

#define CREEL_FILE_MAGIC "creelmbx"
#define CREEL_FILE_MAX_BYTES (UINT64_C(1) << 36) /* for the capacity, and for one message */
#define CREEL_FILE_MAX_TAKEN (UINT64_C(1) << 24)
/* A flag that is set holds this, so that a few flipped bits can neither set nor clear it. */
#define CREEL_FILE_TRUE UINT64_C(0xA5A5A5A5A5A5A5A5)
/* Handles are numbered from here up to twice this. Those of release 1.1 go on up to four times this. */
#define CREEL_FILE_FIRST_HANDLE (UINT64_C(1) << 60)
/* How many ids one sync of the record reserves. */
#define CREEL_FILE_ID_RESERVE (UINT64_C(1) << 24)
#define CREEL_NO_LEASE UINT32_MAX

enum {
    CREEL_FILE_VERSION = 2,
    CREEL_FILE_BLOCK = 128,
    CREEL_FILE_SECTOR = 512,
    CREEL_FILE_SECTOR_BLOCKS = 3,
    /* An optional feature, of format 1 too: a rewrite may have left bytes after the end. See image.c. */
    CREEL_FILE_MAY_BE_LONGER = 1
};

/* Format 1 has the same header, without a salt. */
typedef struct creel_file_header {
    char magic[8];
    uint64_t version;
    uint64_t required_features, optional_features;
    uint64_t capacity, max_message, max_taken;
    uint64_t salt;
    uint64_t reserved[7];
    uint64_t checksum; /* of all the above */
} creel_file_header;

typedef struct creel_file_record {
    uint64_t serial;       /* of the four records, the valid one with the highest counts */
    uint64_t last_id, put; /* when `last_id` was the latest id, `put` messages had been put */
    uint64_t id_limit;     /* no id above this has been used */
    uint64_t is_sealed;
    uint64_t unexplained; /* damage that a recovery met, which a check goes on reporting */
    uint64_t is_clean;    /* the last user synced the index, which the next two describe */
    uint64_t unfinished, index_checksum;
    uint64_t reserved[6];
    uint64_t checksum; /* of all the above, mixed with the salt */
} creel_file_record;

/* The file's first sector, and its last. A new record replaces the older of the two, so every version that
 * the sector has ever had holds a valid one. */
typedef struct creel_file_label {
    creel_file_header header;
    creel_file_record records[2];
    /* All ones. They fail the audit of a release 1.1 program that read the header before a migration. */
    unsigned char filler[128];
} creel_file_label;

/* The start of the bytes of a message's first block. The body follows. */
typedef struct creel_file_head {
    uint64_t id, size;
    uint64_t checksum;  /* of the body */
    uint64_t signature; /* of the above and of the block's place, under the salt */
} creel_file_head;

/* No byte of a body is ever stored in a tag, so no body can pass for a message. */
typedef struct creel_file_block {
    creel_file_mark tag;
    union {
        unsigned char bytes[CREEL_FILE_BLOCK];
        creel_file_head head;
    };
} creel_file_block;

/* No block crosses a sector, so a power cut never parts a tag from its bytes. */
typedef struct creel_file_sector {
    creel_file_block blocks[CREEL_FILE_SECTOR_BLOCKS];
    unsigned char unused[CREEL_FILE_SECTOR - CREEL_FILE_SECTOR_BLOCKS * sizeof(creel_file_block)];
} creel_file_sector;

/* A lease's owner, when that is no handle. */
enum { CREEL_LEASE_VACANT, CREEL_LEASE_RETURNED };

typedef struct creel_file_lease {
    creel_file_mark owner;
    uint64_t deliveries;
    uint64_t id;
    uint32_t first_block;
    uint32_t goes_ahead; /* of fresh messages, as it does the first time that it comes back */
    uint32_t ticket;     /* tells one delivery's receipt from another's */
    uint32_t holder;     /* a process id, only for people to read */
    /* Once it is returned: how long it rests, and when that ends, on creel_now's clock and the wall clock. */
    int64_t rest, due, wall_due;
} creel_file_lease;

/* The getters' counts. `delivered - done` leases are in use. */
typedef struct creel_file_ledger {
    uint64_t take, free;
    uint64_t delivered, done;
    uint64_t last_id; /* of the last message to leave the ring */
    uint64_t drains;  /* how many times a done has left the mailbox empty */
    uint32_t returned;
    uint32_t lease_bound;   /* the leases from here on are vacant */
    uint32_t is_fresh_turn; /* the last delivery that took a turn was of a returned message */

    /* The change to one lease that goes with these counts. */
    uint32_t lease;
    uint64_t owner, deliveries;
} creel_file_ledger;

typedef struct creel_file_side {
    creel_file_lock lock;
    creel_file_mark needs_repair; /* the lock was taken from a dead handle */
} creel_file_side;

/* It follows the first label. Words that different processes write are on different cache lines. */
typedef struct creel_file_control {
    _Alignas(128) creel_file_side putters; /* guards the next three, the records, and the vacant blocks */
    creel_file_mark last_id;
    creel_file_mark id_limit; /* of a record that is on disk */
    uint64_t skipped_ids;

    _Alignas(128) creel_file_word put;
    creel_file_word sealed;

    /* Guards the next four, the leases and their order, and writes to the ring. */
    _Alignas(128) creel_file_side getters;
    creel_file_mark version; /* its lowest bit picks the ledger, so raising it commits the other one */
    creel_file_ledger ledgers[2];
    int64_t alarm;       /* the end of a rest that some getter will wake for */
    int64_t sweep_began; /* see sweep.c */
    creel_file_mark sweep_pause;

    _Alignas(128) creel_file_word free; /* the ledger's cursor, for putters to read */
    creel_file_word has_failed_sync;

    _Alignas(128) creel_file_signal items;
    creel_file_signal room, idle, synced;

    /* See sync.c. Syncs of the blocks are numbered, and these are the highest to have reached each stage. */
    creel_file_word syncs_begun, syncs_ended, syncs_confirmed;
    creel_file_word joins; /* how many handles have joined others in using the file */
} creel_file_control;

/* The sizes that follow from a header, and where the parts of a mapped file are. Nothing here is read from
 * the file again, so a damaged file cannot move the bounds. */
typedef struct creel_file_layout {
    creel_file_header header;
    uint32_t lease_count, block_count;
    uint32_t spare_blocks; /* those beyond the capacity: enough for the largest message */
    uint32_t ring_mask;
    /* In format 1, `order_at` is where the links are. */
    uint64_t leases_at, order_at, ring_at, blocks_at, size;
    uint64_t start;    /* in the file: 0, unless a rewrite is unfinished */
    bool is_cut_short; /* `size` and `block_count` cover only what is left */

    unsigned char *bytes; /* NULL unless it is mapped. Format 1 uses none of the pointers below */
    creel_file_control *control;
    creel_file_lease *leases;
    uint32_t *order; /* see order.c */
    uint32_t *ring;
    creel_file_sector *sectors;
} creel_file_layout;

/* Gives CREEL_TOO_BIG for options past the format's limits. */
creel_status creel_file_header_make(creel_file_header *header, const creel_mailbox_options *options);
void creel_file_header_sign(creel_file_header *header);
creel_status creel_file_header_check(const creel_file_header *header);
/* The sizes for a valid header. */
creel_file_layout creel_file_layout_of(const creel_file_header *header);
void creel_file_layout_place(creel_file_layout *layout, void *mapping);

/* Each returns CREEL_DAMAGED and sets errno. The first is for data that contradicts itself. */
CREEL_COLD creel_status creel_file_damaged(void);
creel_status creel_file_damaged_because(int cause);

/* `size` is at most CREEL_FILE_MAX_BYTES. */
static inline uint32_t creel_file_blocks_for(uint64_t size)
{
    return (uint32_t)((sizeof(creel_file_head) + size + CREEL_FILE_BLOCK - 1) / CREEL_FILE_BLOCK);
}

static inline uint64_t creel_round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static inline uint32_t *creel_file_ring_at(const creel_file_layout *layout, uint64_t position)
{
    return &layout->ring[position & layout->ring_mask];
}

static inline creel_file_block *creel_file_block_at(const creel_file_layout *layout, uint32_t block)
{
    return &layout->sectors[block / CREEL_FILE_SECTOR_BLOCKS].blocks[block % CREEL_FILE_SECTOR_BLOCKS];
}

/* The offset of the sector that holds a block. */
static inline uint64_t creel_file_sector_of(const creel_file_layout *layout, uint32_t block)
{
    return layout->blocks_at + (uint64_t)(block / CREEL_FILE_SECTOR_BLOCKS) * CREEL_FILE_SECTOR;
}

static inline creel_file_ledger *creel_file_ledger_of(const creel_file_layout *layout)
{
    return &layout->control->ledgers[creel_file_mark_read(&layout->control->version) & 1];
}

#endif
