/* S3-FIFO (Yang and others, 2023), promoting after one hit. New keys go through a small queue, so that a scan
 * passes without disturbing the main one. */
#include "cache/adaptive.h"

#include "base/memory.h"

enum { IS_NEW, IN_SMALL, IN_MAIN };

void creel_adaptive_init(creel_adaptive *order)
{
    *order = (creel_adaptive){0};
    creel_link_init(&order->small);
    creel_link_init(&order->main);
}

void creel_adaptive_reset(creel_adaptive *order)
{
    creel_free(order->ghosts);
    creel_adaptive_init(order);
}

static uint32_t *ghost_of(const creel_adaptive *order, const creel_entry *entry)
{
    return &order->ghosts[(uint64_t)entry->hash * order->ghost_count >> 32];
}

static void remember(creel_adaptive *order, const creel_entry *entry)
{
    if (order->ghost_count < order->count / 2 + 1 || order->ghost_count > 2 * order->count) {
        creel_free(order->ghosts);
        order->ghosts = creel_alloc_zeroed(order->count * sizeof *order->ghosts);
        order->ghost_count = order->ghosts ? order->count : 0;
    }
    if (order->ghosts)
        *ghost_of(order, entry) = entry->hash;
}

void creel_adaptive_admit(creel_adaptive *order, creel_entry *entry)
{
    if (entry->tag == IS_NEW)
        entry->tag = order->ghosts && *ghost_of(order, entry) == entry->hash ? IN_MAIN : IN_SMALL;
    if (entry->tag == IN_SMALL)
        order->small_weight += creel_entry_weight(entry);
    creel_link_append(entry->tag == IN_SMALL ? &order->small : &order->main, creel_entry_link(entry));
    order->count++;
}

void creel_adaptive_remove(creel_adaptive *order, creel_entry *entry)
{
    if (entry->tag == IN_SMALL)
        order->small_weight -= creel_entry_weight(entry);
    creel_link_remove(creel_entry_link(entry));
    order->count--;
}

creel_entry *creel_adaptive_victim(creel_adaptive *order, size_t capacity)
{
    /* Hits go on meanwhile, so the search is cut off where it would have ended without them. */
    for (size_t chances = (CREEL_MAX_USES + 1) * order->count;; chances--) {
        const bool from_small = order->small_weight > capacity / 10 || creel_link_is_empty(&order->main);
        creel_entry *entry = creel_entry_at(from_small ? order->small.next : order->main.next);
        const uint8_t uses = creel_hint_read(&entry->uses);
        if (uses == 0 || chances == 0) {
            if (from_small)
                remember(order, entry);
            return entry;
        }
        creel_adaptive_remove(order, entry);
        creel_hint_write(&entry->uses, from_small ? 0 : (uint8_t)(uses - 1));
        entry->tag = IN_MAIN;
        creel_adaptive_admit(order, entry);
    }
}
