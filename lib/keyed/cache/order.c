#include "keyed/cache/order.h"

void creel_cache_order_reset(creel_cache_order *order)
{
    creel_ghosts_resize(&order->ghosts, 0);
    *order = (creel_cache_order){0};
    creel_link_init(&order->main);
    creel_link_init(&order->small);
}

/* The small queue has from a tenth to nine tenths of `total`, the shard's weight. */
static size_t bounded_bonus(const creel_cache_order *order, size_t total)
{
    return creel_min(order->small_bonus, total / 10 * 8);
}

static bool is_mains_turn(const creel_cache_order *order, size_t total)
{
    return order->small_weight <= total / 10 + bounded_bonus(order, total) &&
           !creel_link_is_empty(&order->main);
}

/* Moves a queue's first entry to the back of the main queue, unless it has no uses left. */
static bool give_another_round(creel_cache_order *order, const creel_cache_shape *shape,
                               creel_cache_entry *entry)
{
    if (entry->uses == 0)
        return false;
    if (entry->is_in_main) {
        entry->uses--;
    } else {
        entry->uses = 0;
        entry->is_in_main = true;
        order->small_weight -= creel_cache_entry_weight(shape, entry);
    }
    creel_link_remove(&entry->link);
    creel_link_append(&order->main, &entry->link);
    return true;
}

void creel_cache_order_readmit(creel_cache_order *order, const creel_cache_shape *shape,
                               creel_cache_entry *entry, creel_ghost ghost)
{
    /* `total` includes the new entry, so that the queues have the same shares here as at the next eviction.
     * Otherwise, when keys are asked for in a loop, the ones that are being hit would keep being evicted. */
    const size_t weight = creel_cache_entry_weight(shape, entry), total = order->weight + weight;
    if (ghost.age < order->count / 4) {
        const size_t bonus = bounded_bonus(order, total);
        order->small_bonus =
            ghost.was_in_main ? bonus - creel_min(bonus, weight) : creel_size_add(bonus, weight);
    }
    entry->uses = ghost.was_in_main;
    entry->is_in_main = !is_mains_turn(order, total) ||
                        !give_another_round(order, shape, creel_cache_entry_at(order->main.next));
}

creel_cache_entry *creel_cache_order_search(creel_cache_order *order, const creel_cache_shape *shape)
{
    for (unsigned reprieves = 0;; reprieves++) {
        creel_cache_entry *entry =
            creel_cache_entry_at(is_mains_turn(order, order->weight) ? order->main.next : order->small.next);
        if (reprieves == CREEL_MAX_REPRIEVES || !give_another_round(order, shape, entry))
            return entry;
    }
}
