#include "sync/held.h"

#ifdef CREEL_ASSERTIONS

/* Enough for every stripe and shard of a counter, inside callbacks of other containers. */
enum { MOST_HELD = 192 };

static _Thread_local struct {
    unsigned count;
    const union creel_mutex *mutexes[MOST_HELD];
} held_here;

/* Its index plus one, or 0 if it is not held. */
static unsigned find_held(const union creel_mutex *mutex)
{
    unsigned position = held_here.count;
    while (position > 0 && held_here.mutexes[position - 1] != mutex)
        position--;
    return position;
}

bool creel_mutex_is_held(const union creel_mutex *mutex)
{
    return find_held(mutex) > 0;
}

bool creel_holds_no_mutex(void)
{
    return held_here.count == 0;
}

void creel_held_add(const union creel_mutex *mutex)
{
    CREEL_ASSERT(held_here.count < MOST_HELD);
    held_here.mutexes[held_here.count++] = mutex;
}

void creel_held_remove(const union creel_mutex *mutex)
{
    const unsigned position = find_held(mutex);
    CREEL_ASSERT(position > 0);
    held_here.mutexes[position - 1] = held_here.mutexes[--held_here.count];
}

#endif
