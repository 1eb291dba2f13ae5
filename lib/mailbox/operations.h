/* What a back end puts behind the creel_mailbox calls: a table of operations, and the start of its handle.
 *
 * libcreel-amqp includes this file too, and may run against an older or a newer libcreel. So the table and
 * the first two fields of the handle are a binary interface: they never change, and the table grows only at
 * its end. The rest of the handle, and the functions here, are used only by the library that made the handle.
 */
#ifndef CREEL_LIB_MAILBOX_OPERATIONS_H
#define CREEL_LIB_MAILBOX_OPERATIONS_H

#include <creel/mailbox.h>
#include <pthread.h>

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

/* The handles that one back end has open, so that a child can be made to let go of them. */
typedef struct creel_mailbox_registry {
    pthread_mutex_t mutex; /* guards the list, and is held across fork */
    creel_mailbox *first;
    pthread_once_t once;
    bool watches_forks;
    bool is_in_child; /* written only inside fork */
} creel_mailbox_registry;

/* The first member of a back end's handle. */
struct creel_mailbox {
    const creel_mailbox_operations *operations;
    bool is_inherited; /* written only inside fork, while the child has one thread */

    creel_mailbox_registry *registry;
    creel_mailbox *next, **link; /* `link` is the pointer in the list that leads here */
};

/* Each source file that registers handles has a registry of its own. */
static inline creel_mailbox_registry *creel_mailbox_own_registry(void)
{
    static creel_mailbox_registry registry = {.mutex = PTHREAD_MUTEX_INITIALIZER, .once = PTHREAD_ONCE_INIT};
    return &registry;
}

static inline void creel_mailbox_before_fork(void)
{
    pthread_mutex_lock(&creel_mailbox_own_registry()->mutex);
}

static inline void creel_mailbox_after_fork_in_parent(void)
{
    pthread_mutex_unlock(&creel_mailbox_own_registry()->mutex);
}

static inline void creel_mailbox_after_fork_in_child(void)
{
    creel_mailbox_registry *registry = creel_mailbox_own_registry();
    for (creel_mailbox *mailbox = registry->first; mailbox; mailbox = mailbox->next) {
        if (!mailbox->is_inherited)
            mailbox->operations->drop_inherited(mailbox);
        mailbox->is_inherited = true;
    }
    registry->watches_forks = registry->is_in_child = true;
    pthread_mutex_unlock(&registry->mutex);
}

/* No fork happens between these two. Open or close a descriptor there, and store it in the handle, so that
 * `drop_inherited` always knows what the child has. The code between must be short, and not be cancelled. */
static inline void creel_mailbox_block_forks(const creel_mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->registry->mutex);
}

static inline void creel_mailbox_allow_forks(const creel_mailbox *mailbox)
{
    pthread_mutex_unlock(&mailbox->registry->mutex);
}

static inline void creel_mailbox_watch_forks(void)
{
    const bool watches = pthread_atfork(creel_mailbox_before_fork, creel_mailbox_after_fork_in_parent,
                                        creel_mailbox_after_fork_in_child) == 0;
    creel_mailbox_registry *registry = creel_mailbox_own_registry();
    pthread_mutex_lock(&registry->mutex); /* Helgrind does not know that pthread_once orders this store */
    registry->watches_forks = watches;
    pthread_mutex_unlock(&registry->mutex);
}

/* Call it before opening any descriptor, once `drop_inherited` is safe to run. False means no memory. */
static inline bool creel_mailbox_register(creel_mailbox *mailbox, const creel_mailbox_operations *operations)
{
    creel_mailbox_registry *registry = creel_mailbox_own_registry();
    /* A fork may have come before pthread_once returned, and the child must not install the handlers twice.
     */
    if (!registry->is_in_child)
        pthread_once(&registry->once, creel_mailbox_watch_forks);
    *mailbox = (creel_mailbox){.operations = operations, .registry = registry, .link = &registry->first};
    creel_mailbox_block_forks(mailbox);
    const bool watches_forks = registry->watches_forks;
    if (watches_forks) {
        mailbox->next = registry->first;
        if (mailbox->next)
            mailbox->next->link = &mailbox->next;
        registry->first = mailbox;
    }
    creel_mailbox_allow_forks(mailbox);
    return watches_forks;
}

/* Call it after closing the descriptors. */
static inline void creel_mailbox_unregister(creel_mailbox *mailbox)
{
    creel_mailbox_block_forks(mailbox);
    *mailbox->link = mailbox->next;
    if (mailbox->next)
        mailbox->next->link = mailbox->link;
    creel_mailbox_allow_forks(mailbox);
}

#endif
