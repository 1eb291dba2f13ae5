/* A link is a thread that keeps one connection up, moving from URL to URL. A handle has two, one to send and
 * one to receive, because a broker that is short of memory stops reading a connection that sends. */
#ifndef CREEL_LIB_AMQP_LINK_H
#define CREEL_LIB_AMQP_LINK_H

#include "amqp/connection.h"
#include "mailbox/registry.h"

#include <pthread.h>

typedef struct creel_amqp_link creel_amqp_link;

/* The start of a handle, which both of its links use. */
typedef struct creel_amqp_shared {
    creel_mailbox mailbox;
    creel_amqp_settings settings;
    creel_amqp_reporter reporter;
} creel_amqp_shared;

/* What a link does with its connection. All of these run in the link's thread. */
typedef struct creel_amqp_role {
    const char *name;
    /* Optional: whether the link needs a connection yet. Whoever makes it true wakes the thread. */
    bool (*is_needed)(creel_amqp_link *link);
    /* Sets up the channel, which has just been opened. */
    bool (*begin)(creel_amqp_link *link);
    /* Queues what there is to send, and returns when to call it again at the latest. */
    int64_t (*send)(creel_amqp_link *link);
    /* Deals with the frames that have been read. */
    void (*receive)(creel_amqp_link *link);
    /* Optional: sends the last frames before logging out, when the handle is closing. */
    void (*finish)(creel_amqp_link *link);
    /* Forgets the connection, which was begun and is now gone. */
    void (*forget_locked)(creel_amqp_link *link);
    /* Optional: passes the link's new `refusal` to the calls that do not wait on `changed`. */
    void (*refuse_locked)(creel_amqp_link *link);
} creel_amqp_role;

/* The first member of a sender or a receiver. */
struct creel_amqp_link {
    const creel_amqp_role *role;
    const creel_amqp_settings *settings;
    const creel_amqp_reporter *reporter;
    creel_amqp_waker waker;
    pthread_t thread;
    bool has_thread;

    /* Guards the next four fields, and what the role shares with callers. */
    creel_lock *lock;
    creel_cond *changed; /* every waiter is notified when one of the next three fields changes */
    bool is_connected, has_connected;
    creel_amqp_refusal refusal; /* while this is set, calls fail at once. The thread still tries again */

    /* Only the thread uses these. */
    creel_amqp_connection connection;
    size_t url_index;
    bool is_in_trouble; /* a problem has been reported, so the next connection will be too */
};

/* The link starts zeroed. After this it is safe to close its descriptors, stop it and finish it. */
void creel_amqp_link_init(creel_amqp_link *link, const creel_amqp_role *role,
                          const creel_amqp_shared *shared);
bool creel_amqp_link_start(creel_amqp_link *link, creel_amqp_problem *problem);
/* Stopping only asks the thread to end, so that both links can end at the same time. Finishing joins it. */
void creel_amqp_link_stop(creel_amqp_link *link);
void creel_amqp_link_finish(creel_amqp_link *link);
/* Async-signal-safe. Call it with forks blocked. */
void creel_amqp_link_close_descriptors(creel_amqp_link *link);

/* Waits for the first connection, or a refusal. */
creel_amqp_refusal creel_amqp_link_await_connection(creel_amqp_link *link, int64_t deadline);
/* Waits on `changed`, and releases the lock if the thread is cancelled. */
creel_status creel_amqp_link_wait_locked(creel_amqp_link *link, bool (*ready)(void *link), int64_t deadline);

/* Reports the two texts as one, after the broker's host and port. For the link's thread, unlocked. */
void creel_amqp_link_report(const creel_amqp_link *link, const char *what, const char *detail);

#endif
