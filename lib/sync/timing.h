/* Every length of time that the library chooses for a wait within one process. A "promised" one is stated by
 * the man page named, and may not grow. A "tuned" one may change, and the benchmark rows named show its
 * effect. */
#ifndef CREEL_LIB_SYNC_TIMING_H
#define CREEL_LIB_SYNC_TIMING_H

#include <creel/common.h>

/* Contests (contest.h). */

/* Promised, creel(7): how long a waiter may be overtaken before it is favoured. */
#define CREEL_FAVOUR_AFTER_NS CREEL_MILLISECOND
/* Promised, creel_lock(3), creel_pool(3) and creel_watch(3): how long work is left for a woken thread before
 * another takes it. */
#define CREEL_PATIENCE_NS (10 * CREEL_MILLISECOND)
/* Promised, creel_queue(3): the same for a queue. Less would wake a busy queue's standby for nothing. */
#define CREEL_QUEUE_PATIENCE_NS (100 * CREEL_MILLISECOND)
/* Promised, creel_lock(3): a call on a list or deque does not make an acquire time out sooner than this. */
#define CREEL_PASSING_CALL_GRACE_NS (20 * CREEL_MILLISECOND)

/* A watch's setters (coord/watch/delivery.c). */

/* Promised, creel_watch(3): how long they wait for a listener that does not return. */
#define CREEL_DELIVERY_PATIENCE_NS (20 * CREEL_MILLISECOND)
/* Promised, creel_watch(3): how long the limits that such a stall has raised stay raised. */
#define CREEL_STALLS_KEPT_NS CREEL_SECOND

/* Spinning for a mutex (mutex.c). Tuned: longer pauses raise the rows in which two threads saturate one mutex
 * (the list, the priority queue and the LRU cache), and lengthen the crowd's 99.9th percentile. */
enum {
    CREEL_MUTEX_POLL_NS = 20,          /* between looks, and a shard's first pause */
    CREEL_MUTEX_LOOKS = 50,            /* enough to see a running holder between two calls */
    CREEL_MUTEX_FIRST_PAUSE_NS = 125,  /* about one call */
    CREEL_MUTEX_LONG_PAUSE_NS = 10000, /* from this length on, only for a holder that is seen to run */
    CREEL_MUTEX_IDLE_LOOKS = 3,        /* free for so many in a row, it is not in constant use */
    CREEL_MUTEX_LONG_PAUSES = 30
};

/* Sleeping on a mutex (fast_mutex.c, aside.c). */

/* Tuned, by no row: how late a lone sleeper is if an unlock misses it, at first and at most. */
#define CREEL_MUTEX_FIRST_SLEEP_NS CREEL_MILLISECOND
#define CREEL_MUTEX_LONGEST_SLEEP_NS (32 * CREEL_MILLISECOND)
/* Tuned, by the stalls of walks: enough for a woken thread to start running on an idle CPU. */
#define CREEL_STEP_ASIDE_NS INT64_C(50000)

/* Spinning for an item, room or a result (spin.c). Tuned, by the FIFO's rows: 1+1 threads for the first, the
 * round trip for the next three, and the item every 200 microseconds for the last. */
enum {
    CREEL_SPIN_GATHER_NS = 1000,   /* how long to let a stream's items gather before looking */
    CREEL_SPIN_FREE_NS = 1500,     /* a spin this short is cheaper than any sleep */
    CREEL_SPIN_LIMIT_NS = 4000,    /* the longest ordinary spin */
    CREEL_SPIN_WAKE_UP_NS = 50000, /* enough for a sleeping CPU to start and answer */
    CREEL_SPIN_MAX_DEBT_NS = 8000  /* how much spinning may fail to pay before it stops */
};

/* A writer's pauses, which double, while it waits to free what a reader may be using (readers.c). Tuned, by
 * no row: together they outlast a read that misses the cache many times. */
enum { CREEL_READER_FIRST_PAUSE_NS = 64, CREEL_READER_LAST_PAUSE_NS = 4096 };

/* Tuned, by no row: how often to look again where the system can send no wake-up. */
#define CREEL_POLL_NS CREEL_MILLISECOND

#endif
