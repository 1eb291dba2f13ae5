/* A queue of byte messages between processes, which loses none to a crash or a power cut.
 * See creel_mailbox(3). */
#ifndef CREEL_MAILBOX_H
#define CREEL_MAILBOX_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

/* One process's handle. Its threads may share it. */
typedef struct creel_mailbox creel_mailbox;

typedef enum creel_open_mode {
    CREEL_OPEN_OR_CREATE,
    CREEL_OPEN_ONLY,
    CREEL_CREATE_ONLY,
    CREEL_READ_ONLY /* for get_stats, for_each and check. It needs only read access, and changes nothing */
} creel_open_mode;

/* The permissions and the sizes apply only to a new file. */
typedef struct creel_mailbox_options {
    creel_open_mode mode;
    unsigned permissions; /* less the umask; 0: 0600 */
    size_t capacity;      /* in bytes, with each message's overhead; rounded up; 0: 16 MiB */
    size_t max_taken;     /* messages taken and not done, by all processes together; 0: 1024 */
    size_t max_message;   /* in bytes; 0: a sixteenth of the capacity */
    bool skip_sync;       /* this handle's puts do not wait for the disk, so a power cut may lose them */
} creel_mailbox_options;

/* Stands for one delivery. It is good once, with the handle that got it, in any thread. */
typedef struct creel_receipt {
    uint64_t id;          /* rises with a file's puts, and is the same at each delivery; 0 from a broker */
    uint64_t deliveries;  /* 1 at first. A high count marks a message that kills its consumers */
    uint64_t size;        /* of the message, in bytes */
    uint64_t reserved[2]; /* the library's */
} creel_receipt;

typedef struct creel_mailbox_stats {
    uint64_t put, done, waiting, taken;   /* messages */
    uint64_t capacity, used, max_message; /* bytes */
    bool sealed;
    uint64_t max_taken, damaged; /* 0 from a broker */
} creel_mailbox_stats;

typedef enum creel_message_state { CREEL_WAITING, CREEL_TAKEN, CREEL_RESTING } creel_message_state;

/* The library makes these, so a later release may add members. */
typedef struct creel_message {
    creel_key body;
    uint64_t id, deliveries;
    creel_message_state state;
    int64_t holder; /* a hint for people: the id of the process that took it, as that process saw itself */
} creel_message;

typedef struct creel_salvage_report {
    uint64_t saved;          /* messages in the new mailbox */
    uint64_t lost;           /* messages that are known to be damaged or missing */
    uint64_t damaged_blocks; /* blocks of the file that could not be explained */
} creel_salvage_report;

CREEL_MUST_CHECK creel_status creel_mailbox_open_sized(creel_mailbox **mailbox, const char *path,
                                                       const creel_mailbox_options *options,
                                                       size_t options_size);
CREEL_MUST_CHECK static inline creel_status creel_mailbox_open(creel_mailbox **mailbox, const char *path,
                                                               const creel_mailbox_options *options)
{
    return creel_mailbox_open_sized(mailbox, path, options, sizeof *options);
}
/* Frees the handle. The messages stay, and those that it had taken come back. */
void creel_mailbox_destroy(creel_mailbox *mailbox);

/* After CREEL_OK, the message survives the death of any process, and a power cut. */
creel_status creel_mailbox_put(creel_mailbox *mailbox, const void *message, size_t size,
                               creel_timeout timeout);
creel_status creel_mailbox_put_many(creel_mailbox *mailbox, const creel_key *messages, size_t count,
                                    size_t *done, creel_timeout timeout);
/* The message stays in the mailbox until its receipt is passed to creel_mailbox_done. CREEL_TOO_BIG takes
 * nothing, and sets the receipt's `size` to what the buffer would need. */
creel_status creel_mailbox_get(creel_mailbox *mailbox, void *buffer, size_t buffer_size,
                               creel_receipt *receipt, creel_timeout timeout);
creel_status creel_mailbox_done(creel_mailbox *mailbox, const creel_receipt *receipt);
creel_status creel_mailbox_give_back(creel_mailbox *mailbox, const creel_receipt *receipt);
/* The message is not delivered again before `delay` has passed. It holds up no other, within max_taken. */
creel_status creel_mailbox_give_back_after(creel_mailbox *mailbox, const creel_receipt *receipt,
                                           creel_timeout delay);
/* For a message that was not tried: the delivery is not counted. CREEL_UNSUPPORTED keeps the receipt. */
creel_status creel_mailbox_put_back(creel_mailbox *mailbox, const creel_receipt *receipt);
/* Waits until this handle's puts and dones are on disk. */
creel_status creel_mailbox_sync(creel_mailbox *mailbox);

/* Waits until every message is done, the caller's own too. */
creel_status creel_mailbox_join(creel_mailbox *mailbox, creel_timeout timeout);
/* Ends puts, for every process and for good. Gets give CREEL_CLOSED once every message is done. */
creel_status creel_mailbox_seal(creel_mailbox *mailbox);
/* Gives CREEL_DAMAGED unless the whole file is sound, and each message matches its checksum. */
creel_status creel_mailbox_check(creel_mailbox *mailbox, creel_timeout timeout);
/* Shows each message that is not done, until `visit` returns false, and takes none. No lock is held. */
creel_status creel_mailbox_for_each(creel_mailbox *mailbox,
                                    bool (*visit)(const creel_message *message, void *ctx), void *ctx);

creel_status creel_mailbox_get_stats_sized(creel_mailbox *mailbox, creel_mailbox_stats *stats,
                                           size_t stats_size);
static inline creel_status creel_mailbox_get_stats(creel_mailbox *mailbox, creel_mailbox_stats *stats)
{
    return creel_mailbox_get_stats_sized(mailbox, stats, sizeof *stats);
}

/* Gives the file at `path` the sizes in `options` that are not 0. Nobody may have it open. */
creel_status creel_mailbox_resize_sized(const char *path, const creel_mailbox_options *options,
                                        size_t options_size);
static inline creel_status creel_mailbox_resize(const char *path, const creel_mailbox_options *options)
{
    return creel_mailbox_resize_sized(path, options, sizeof *options);
}

/* Makes the mailbox `to`, with every intact message of `from` that is not done. `from` is only read. */
creel_status creel_mailbox_salvage_sized(const char *from, const char *to, creel_salvage_report *report,
                                         size_t report_size);
static inline creel_status creel_mailbox_salvage(const char *from, const char *to,
                                                 creel_salvage_report *report)
{
    return creel_mailbox_salvage_sized(from, to, report, sizeof *report);
}

CREEL_END_DECLS

#endif
