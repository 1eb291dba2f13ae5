/* Keeps pthread_cancel out of code that must run to its end. */
#ifndef CREEL_LIB_BASE_CANCEL_H
#define CREEL_LIB_BASE_CANCEL_H

#include <pthread.h>

static inline int creel_cancel_defer(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void creel_cancel_restore(int state)
{
    pthread_setcancelstate(state, &state);
}

#endif
