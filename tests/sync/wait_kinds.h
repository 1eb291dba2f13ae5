/* The kinds of wait that need no thread but the waiter, behind one interface. */
#ifndef TESTS_SYNC_WAIT_KINDS_H
#define TESTS_SYNC_WAIT_KINDS_H

#include "queue/fixture.h"

/* One of each object, in a state in which a wait on it blocks. */
struct scene {
    const struct kind *kind;
    creel_queue *queue, *other_queue;
    creel_lock *lock, *other_lock;
    creel_cond *cond;
    bool is_ready; /* guarded by `lock` */
    creel_semaphore *semaphore;
    creel_event *event;
    creel_limiter *limiter;
    creel_watch *watch;
    creel_subscription *subscription;
    creel_future *future;
    creel_event *stop; /* for a waiter to adopt */
};

/* What the waits on one side of one object share. */
struct target {
    void (*prepare)(struct scene *scene);
    void (*wake)(struct scene *scene); /* NULL if only time can */
    void (*close)(struct scene *scene);
    creel_status timed_out;
    bool serves_one;     /* a wake is used up by one waiter */
    bool needs_a_waiter; /* a wake is not remembered for a later wait */
    bool defers_cancellation;
};

struct kind {
    creel_status (*wait)(struct scene *scene, creel_timeout timeout);
    const struct target *target;
    creel_order order;
};

enum { WAIT_KINDS = 27 };
extern const struct kind wait_kinds[];

/* Runs `scenario` on a new scene, and checks that it leaves nobody waiting. */
void play(void (*scenario)(struct scene *scene), const struct kind *kind);
/* For test_park, with a scene. */
creel_status wait_forever(void *ctx);
/* Ends the wait of `waiter`. It also shows that whatever happened before has left the object in working
 * order. */
void require_one_wake_serves(struct scene *scene, test_call *waiter);

#endif
