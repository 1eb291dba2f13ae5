/* The order in which leases are used: which returned message comes next, and which vacant lease. */
#ifndef CREEL_LIB_MAILBOX_ORDER_H
#define CREEL_LIB_MAILBOX_ORDER_H

#include "mailbox/format.h"

/* `count` is how many the heap has before the call. */
void creel_order_push(const creel_file_layout *layout, uint32_t count, uint32_t lease);
void creel_order_pop(const creel_file_layout *layout, uint32_t count);
/* Makes the order afresh from the leases. */
void creel_order_rebuild(const creel_file_layout *layout);
/* For a lone opener: returns every lease that has an owner, and sets each rest by the wall clock. */
void creel_order_restart(const creel_file_layout *layout);

/* The lease at a place in the order, or NULL unless there is one there with this owner. */
static inline creel_file_lease *creel_order_at(const creel_file_layout *layout, uint64_t place,
                                               uint64_t owner)
{
    const uint32_t index = place < layout->lease_count ? layout->order[place] : CREEL_NO_LEASE;
    const bool is_there =
        index < layout->lease_count && creel_file_mark_read(&layout->leases[index].owner) == owner;
    return is_there ? &layout->leases[index] : NULL;
}

/* A rest that ends further away than its length was timed by another clock, and so counts as over. */
static inline bool creel_lease_is_resting(const creel_file_lease *lease, int64_t now)
{
    return lease->due > now && (uint64_t)lease->due - (uint64_t)now <= (uint64_t)lease->rest;
}

#endif
