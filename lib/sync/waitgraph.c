#include "sync/waitgraph.h"

#include "sync/futex.h"
#include "sync/mutex.h"

/* Guards the `waits_for` of every thread. */
static creel_mutex graph = CREEL_MUTEX_INITIALIZER;

#if CREEL_HAS_UNIX
/* At a fork, the holder may be a thread that the child does not have. */
static void reset_graph(void)
{
    graph = (creel_mutex)CREEL_MUTEX_INITIALIZER;
}

__attribute__((constructor)) static void reset_graph_after_fork(void)
{
    CREEL_UNTIL_INITIALIZED(pthread_atfork(NULL, NULL, reset_graph));
}
#endif

bool creel_waitgraph_add(struct creel_thread *target)
{
    creel_mutex_lock(&graph);
    const struct creel_thread *reached = target;
    while (reached && reached != &creel_self)
        reached = reached->waits_for;
    if (!reached)
        creel_self.waits_for = target;
    creel_mutex_unlock(&graph);
    return !reached;
}

void creel_waitgraph_add_joiner(struct creel_thread *joiner)
{
    creel_mutex_lock(&graph);
    joiner->waits_for = &creel_self;
    creel_mutex_unlock(&graph);
}

void creel_waitgraph_remove(struct creel_thread *waiter)
{
    creel_mutex_lock(&graph);
    waiter->waits_for = NULL;
    creel_mutex_unlock(&graph);
}
