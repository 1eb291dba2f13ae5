#include "keyed/cache/ghosts.h"

#include "base/memory.h"

/* A stamp then wraps only after every slot has been written about four times. */
enum { MAX_TICKS_TO_FILL = 32 };

void creel_ghosts_resize(creel_ghosts *ghosts, size_t entries)
{
    const uint32_t slot_count = (uint32_t)creel_min(entries + entries / 2, UINT32_MAX);
    creel_free(ghosts->slots);
    ghosts->slots = slot_count > 0 ? creel_alloc_zeroed(slot_count * sizeof *ghosts->slots) : NULL;
    ghosts->slot_count = slot_count;
    ghosts->tick_shift = 0;
    while (slot_count >> ghosts->tick_shift > MAX_TICKS_TO_FILL)
        ghosts->tick_shift++;
}
