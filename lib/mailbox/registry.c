#include "mailbox/registry.h"

#include "base/assert.h"
#include "base/compiler.h"

#if CREEL_HAS_UNIX

#include <pthread.h>

static struct {
    pthread_mutex_t mutex; /* guards `handles` and `watches_forks`, and is held across fork */
    creel_link handles;
    pthread_once_t once;
    bool watches_forks;
    bool is_in_child; /* written only inside fork */
} mailbox_registry = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                      .handles = {&mailbox_registry.handles, &mailbox_registry.handles},
                      .once = PTHREAD_ONCE_INIT};

static void lock_mailbox_registry(void)
{
    pthread_mutex_lock(&mailbox_registry.mutex);
}

static void unlock_mailbox_registry(void)
{
    pthread_mutex_unlock(&mailbox_registry.mutex);
}

static void drop_inherited_mailboxes(void)
{
    CREEL_FOR_EACH_LINK (link, &mailbox_registry.handles) {
        creel_mailbox *mailbox = CREEL_CONTAINER_OF(link, creel_mailbox, link);
        if (!mailbox->is_inherited)
            mailbox->operations->drop_inherited(mailbox);
        mailbox->is_inherited = true;
    }
    mailbox_registry.watches_forks = mailbox_registry.is_in_child = true;
    unlock_mailbox_registry();
}

static void watch_forks_for_mailboxes(void)
{
    const int error =
        pthread_atfork(lock_mailbox_registry, unlock_mailbox_registry, drop_inherited_mailboxes);
    lock_mailbox_registry(); /* Helgrind does not know that pthread_once orders this store */
    mailbox_registry.watches_forks = error == 0;
    unlock_mailbox_registry();
}

bool creel_mailbox_register(creel_mailbox *mailbox, const creel_mailbox_operations *operations)
{
    /* A fork may have come before pthread_once returned. The child must not install the handlers twice. */
    if (!mailbox_registry.is_in_child)
        pthread_once(&mailbox_registry.once, watch_forks_for_mailboxes);
    *mailbox = (creel_mailbox){.operations = operations};
    lock_mailbox_registry();
    const bool watches_forks = mailbox_registry.watches_forks;
    if (watches_forks)
        creel_link_append(&mailbox_registry.handles, &mailbox->link);
    unlock_mailbox_registry();
    return watches_forks;
}

void creel_mailbox_unregister(creel_mailbox *mailbox)
{
    lock_mailbox_registry();
    creel_link_remove(&mailbox->link);
    mailbox->link = (creel_link){0};
    unlock_mailbox_registry();
}

void creel_mailbox_block_forks(const creel_mailbox *mailbox)
{
    lock_mailbox_registry();
    CREEL_ASSERT(mailbox->link.next); /* a child would keep the descriptors of an unregistered handle */
}

void creel_mailbox_allow_forks(const creel_mailbox *mailbox)
{
    CREEL_ASSERT(mailbox->link.next);
    unlock_mailbox_registry();
}

#endif
