/* What a back end puts behind the creel_mailbox calls: a table of operations, and the start of its handle.
 *
 * libcreel-amqp includes this file too, and may run against an older or a newer libcreel. So the table and
 * the first two fields of the handle are a binary interface: they never change, and the table grows only at
 * its end. The rest of the handle is used only by the library that made the handle.
 */
#ifndef CREEL_LIB_MAILBOX_OPERATIONS_H
#define CREEL_LIB_MAILBOX_OPERATIONS_H

#include "base/link.h"

#include <creel/mailbox.h>

/* The public calls have checked the arguments: no pointer is NULL, but for the data of no bytes. Only
 * `destroy` and `drop_inherited` are ever called on a handle that a child has inherited. */
typedef struct creel_mailbox_operations {
    size_t size; /* of this struct. libcreel must check it before using an operation that is added later */

    /* Calls creel_mailbox_unregister, and frees the handle. If `is_inherited`, it only frees memory. */
    void (*destroy)(creel_mailbox *mailbox);
    /* Closes the child's copies of descriptors. It runs inside fork, so it must be async-signal-safe. */
    void (*drop_inherited)(creel_mailbox *mailbox);

    /* A single put is a batch of one, and a batch may be empty. `*done` starts at 0, and must be up to date
     * at every cancellation point. */
    creel_status (*put)(creel_mailbox *mailbox, const creel_key *messages, size_t count, size_t *done,
                        creel_timeout timeout);
    /* `*receipt` starts zeroed, and is passed on to the caller whatever the status. */
    creel_status (*get)(creel_mailbox *mailbox, void *buffer, size_t buffer_size, creel_receipt *receipt,
                        creel_timeout timeout);
    creel_status (*done)(creel_mailbox *mailbox, const creel_receipt *receipt);
    creel_status (*give_back)(creel_mailbox *mailbox, const creel_receipt *receipt);
    /* These two may be NULL, which gives CREEL_UNSUPPORTED. */
    creel_status (*join)(creel_mailbox *mailbox, creel_timeout timeout);
    creel_status (*seal)(creel_mailbox *mailbox);
    /* `*stats` starts zeroed. It has every field of release 1.1; a later one needs a look at `stats_size`. */
    creel_status (*get_stats)(creel_mailbox *mailbox, creel_mailbox_stats *stats, size_t stats_size);
    /* May be NULL too. */
    creel_status (*check)(creel_mailbox *mailbox, creel_timeout timeout);

    /* Release 1.2 added the rest. Each may be NULL. `delay` is not CREEL_FOREVER. */
    creel_status (*give_back_after)(creel_mailbox *mailbox, const creel_receipt *receipt,
                                    creel_timeout delay);
    creel_status (*put_back)(creel_mailbox *mailbox, const creel_receipt *receipt);
    creel_status (*sync)(creel_mailbox *mailbox);
    creel_status (*for_each)(creel_mailbox *mailbox, bool (*visit)(const creel_message *message, void *ctx),
                             void *ctx);
} creel_mailbox_operations;

/* The first member of a back end's handle. */
struct creel_mailbox {
    const creel_mailbox_operations *operations;
    bool is_inherited; /* written only inside fork, while the child has one thread */

    creel_link link; /* in the registry of the library that made the handle */
};

#endif
