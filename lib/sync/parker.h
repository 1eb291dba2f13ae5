/* A counting semaphore on the monotonic clock, private to one sleeping thread. */
#ifndef CREEL_LIB_SYNC_PARKER_H
#define CREEL_LIB_SYNC_PARKER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* parker.c says which member is used when. */
typedef union creel_parker {
    sem_t semaphore;
    struct creel_cond_parker {
        pthread_mutex_t mutex; /* guards `posts` */
        pthread_cond_t posted;
        unsigned posts;
        clockid_t clock; /* that `posted` follows */
    } cond;
} creel_parker;

void creel_parker_init(creel_parker *parker);
void creel_parker_destroy(creel_parker *parker);
void creel_parker_post(creel_parker *parker);
/* True if it consumed a post, and false at the deadline. A cancellation here consumes none. */
bool creel_parker_wait(creel_parker *parker, int64_t deadline);

#endif
