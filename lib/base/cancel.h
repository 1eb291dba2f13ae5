/* Keeps pthread_cancel and the stop event out of code that must run to its end. */
#ifndef CREEL_LIB_BASE_CANCEL_H
#define CREEL_LIB_BASE_CANCEL_H

#include "base/thread.h"

#include <pthread.h>

/* What was in force before. */
typedef struct creel_cancel_state {
    int pthread_state;
    unsigned forks; /* a child that was forked meanwhile does not get the stop event back */
    struct creel_flag *stop;
} creel_cancel_state;

static inline creel_cancel_state creel_cancel_defer(void)
{
    creel_cancel_state state = {.forks = creel_forks, .stop = creel_self.stop};
    creel_self.stop = NULL;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.pthread_state);
    return state;
}

static inline void creel_cancel_restore(creel_cancel_state state)
{
    creel_self.stop = state.forks == creel_forks ? state.stop : NULL;
    pthread_setcancelstate(state.pthread_state, &state.pthread_state);
}

#endif
