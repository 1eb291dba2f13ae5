/* S3-FIFO (Yang and others, 2023) with a small queue that adapts.
 *
 * A new key enters the small queue, so that a scan passes without disturbing the main one. If it is hit there
 * it moves on to the main queue, where it goes round again for as long as it has uses left. An evicted key
 * leaves a ghost. When the key comes back, its ghost does two things:
 *   - If it is young, its queue was a little too short, and takes that much weight from the other, as in ARC.
 *   - It lets the key straight into the main queue, but only in place of an unused entry. So a loop that is
 *     longer than the cache keeps the part of itself that got in, instead of chasing its tail. */
#include "keyed/cache/adaptive.h"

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
    creel_ghosts_trim(&order->ghosts, 0);
    creel_adaptive_init(order);
}

/* The small queue has from a tenth to nine tenths of the capacity. */
static size_t bounded_bonus(const creel_adaptive *order, size_t capacity)
{
    return creel_min(order->small_bonus, capacity / 10 * 8);
}

static bool is_small_overfull(const creel_adaptive *order, size_t capacity)
{
    return order->small_weight > capacity / 10 + bounded_bonus(order, capacity);
}

/* Moves a queue's first entry to the back of the main queue, unless it has no uses left. */
static bool give_another_round(creel_adaptive *order, creel_entry *entry)
{
    const uint8_t uses = creel_hint_read(&entry->uses);
    if (uses == 0)
        return false;
    creel_hint_write(&entry->uses, entry->tag == IN_SMALL ? 0 : (uint8_t)(uses - 1));
    if (entry->tag == IN_SMALL)
        order->small_weight -= creel_entry_weight(entry);
    entry->tag = IN_MAIN;
    creel_link_remove(creel_entry_link(entry));
    creel_link_append(&order->main, creel_entry_link(entry));
    return true;
}

static void rebalance(creel_adaptive *order, bool towards_main, size_t weight, size_t capacity)
{
    const size_t bonus = bounded_bonus(order, capacity);
    order->small_bonus = towards_main ? bonus - creel_min(bonus, weight) : creel_size_add(bonus, weight);
}

static uint8_t choose_queue(creel_adaptive *order, creel_entry *entry, size_t capacity)
{
    creel_ghost ghost;
    if (!creel_ghosts_take(&order->ghosts, entry->hash, &ghost))
        return IN_SMALL;
    if (ghost.age < order->count / 4)
        rebalance(order, ghost.was_in_main, creel_entry_weight(entry), capacity);
    creel_hint_write(&entry->uses, ghost.was_in_main);
    const bool is_main_full = !is_small_overfull(order, capacity) && !creel_link_is_empty(&order->main);
    return is_main_full && give_another_round(order, creel_entry_at(order->main.next)) ? IN_SMALL : IN_MAIN;
}

void creel_adaptive_admit(creel_adaptive *order, creel_entry *entry, size_t capacity)
{
    if (entry->tag == IS_NEW)
        entry->tag = choose_queue(order, entry, capacity);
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
    creel_ghosts_trim(&order->ghosts, order->count--);
}

creel_entry *creel_adaptive_victim(creel_adaptive *order, size_t capacity)
{
    /* Hits go on meanwhile, so the search is cut off where it would have ended without them. */
    for (size_t chances = (CREEL_MAX_USES + 1) * order->count;; chances--) {
        const bool from_main = !is_small_overfull(order, capacity) && !creel_link_is_empty(&order->main);
        creel_entry *entry = creel_entry_at(from_main ? order->main.next : order->small.next);
        if (chances == 0 || !give_another_round(order, entry)) {
            creel_ghosts_add(&order->ghosts, entry->hash, from_main, order->count);
            return entry;
        }
    }
}
