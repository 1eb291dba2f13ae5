#include "keyed/cache/ghosts.h"

#include "base/memory.h"

enum { STAMP_MASK = (1 << 15) - 1, MAX_TICKS_TO_FILL = 256 };

/* The hash's high bits choose the slot, and its low bits tell the keys of one slot apart. */
struct creel_ghost_slot {
    unsigned check : 16, was_in_main : 1, stamp : 15;
};

static struct creel_ghost_slot *slot_of(const creel_ghosts *ghosts, uint32_t hash)
{
    return &ghosts->slots[(uint64_t)hash * ghosts->slot_count >> 32];
}

/* Never 0, which marks an empty slot. */
static uint16_t check_of(uint32_t hash)
{
    return (uint16_t)(hash | 1);
}

static void resize(creel_ghosts *ghosts, size_t slot_count)
{
    creel_free(ghosts->slots);
    ghosts->slots = slot_count > 0 ? creel_alloc_zeroed(slot_count * sizeof *ghosts->slots) : NULL;
    ghosts->slot_count = ghosts->slots ? slot_count : 0;
    ghosts->tick_shift = 0;
    while (slot_count >> ghosts->tick_shift > MAX_TICKS_TO_FILL)
        ghosts->tick_shift++;
}

void creel_ghosts_add(creel_ghosts *ghosts, uint32_t hash, bool was_in_main, size_t entries)
{
    if (ghosts->slot_count < entries)
        resize(ghosts, entries + entries / 2);
    const size_t tick = ghosts->evictions[was_in_main]++ >> ghosts->tick_shift;
    if (ghosts->slots)
        *slot_of(ghosts, hash) = (struct creel_ghost_slot){check_of(hash), was_in_main, tick & STAMP_MASK};
}

bool creel_ghosts_take(creel_ghosts *ghosts, uint32_t hash, creel_ghost *ghost)
{
    struct creel_ghost_slot *slot = ghosts->slots ? slot_of(ghosts, hash) : NULL;
    if (!slot || slot->check != check_of(hash))
        return false;
    slot->check = 0;
    const size_t tick = ghosts->evictions[slot->was_in_main] >> ghosts->tick_shift;
    *ghost = (creel_ghost){slot->was_in_main, ((tick - slot->stamp) & STAMP_MASK) << ghosts->tick_shift};
    return true;
}

void creel_ghosts_trim(creel_ghosts *ghosts, size_t entries)
{
    if (CREEL_UNLIKELY(ghosts->slot_count > 6 * entries))
        resize(ghosts, 0);
}
