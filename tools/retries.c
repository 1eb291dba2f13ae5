/* The retries that a worker has scheduled, and the pause before each. The mailbox keeps the messages and
 * their rests; this list only tells the worker what to wait for. */
#include "work.h"

#include <stdlib.h>

#define LONGEST_PAUSE (60 * CREEL_SECOND)

int64_t pause_after(uint64_t deliveries, int64_t first_pause)
{
    const int64_t longest = first_pause > LONGEST_PAUSE ? first_pause : LONGEST_PAUSE;
    int64_t pause = first_pause;
    for (uint64_t i = 1; i < deliveries && pause > 0 && pause < longest; i++)
        pause *= 2;
    /* Jobs that failed together should not come back together. A hash of the clock is random enough, and its
     * top byte changes the pause by up to a quarter. */
    const int64_t jitter = (int64_t)((uint64_t)creel_now() * UINT64_C(0x9E3779B97F4A7C15) >> 56);
    pause += pause / 1024 * jitter;
    return pause <= longest ? pause : longest - longest / 1024 * jitter;
}

/* A message without an id is known by a hash of its body (FNV-1a). */
static uint64_t key_of(const delivery *job)
{
    if (job->receipt.id != 0)
        return job->receipt.id;
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < job->receipt.size; i++)
        hash = (hash ^ (unsigned char)job->bytes[i]) * UINT64_C(0x100000001B3);
    return hash;
}

bool add_retry(retries *all, const delivery *job, int64_t due)
{
    if (all->count == all->room) {
        const size_t room = 2 * all->room + 1;
        struct retry *pending = realloc(all->pending, room * sizeof *pending);
        if (!pending)
            return false;
        all->pending = pending;
        all->room = room;
    }
    all->pending[all->count++] = (struct retry){key_of(job), due};
    return true;
}

bool remove_retry(retries *all, const delivery *job)
{
    if (job->receipt.deliveries < 2)
        return false;
    /* Of equal bodies, it must be the one that was due first. */
    const uint64_t key = key_of(job);
    struct retry *found = NULL;
    for (size_t i = 0; i < all->count; i++)
        if (all->pending[i].key == key && (!found || all->pending[i].due < found->due))
            found = &all->pending[i];
    if (found)
        *found = all->pending[--all->count];
    return found != NULL;
}

size_t forget_retries(retries *all, int64_t time)
{
    const size_t before = all->count;
    for (size_t i = before; i-- > 0;)
        if (all->pending[i].due <= time)
            all->pending[i] = all->pending[--all->count];
    return before - all->count;
}

int64_t first_due(const retries *all)
{
    int64_t first = INT64_MAX;
    for (size_t i = 0; i < all->count; i++)
        if (all->pending[i].due < first)
            first = all->pending[i].due;
    return first;
}

int64_t last_due(const retries *all)
{
    int64_t last = 0;
    for (size_t i = 0; i < all->count; i++)
        if (all->pending[i].due > last)
            last = all->pending[i].due;
    return last;
}
