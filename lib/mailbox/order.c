/* The order is an array of lease numbers. It starts with a binary heap of the returned leases, and ends with
 * a stack of the vacant ones, whose top is at the count of leases in use. It follows from the leases alone,
 * so a death in the middle of a change to it is mended by making it afresh. */
#include "mailbox/order.h"

#include "base/clock.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

static bool lease_comes_first(const creel_file_layout *layout, uint32_t first, uint32_t second)
{
    if (first >= layout->lease_count || second >= layout->lease_count)
        return false;
    const creel_file_lease *a = &layout->leases[first], *b = &layout->leases[second];
    if (a->goes_ahead != b->goes_ahead)
        return a->goes_ahead > b->goes_ahead;
    return a->due != b->due ? a->due < b->due : a->id < b->id;
}

void creel_order_push(const creel_file_layout *layout, uint32_t count, uint32_t lease)
{
    uint32_t *heap = layout->order, at = count;
    for (; at > 0 && lease_comes_first(layout, lease, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = lease;
}

void creel_order_pop(const creel_file_layout *layout, uint32_t count)
{
    uint32_t *heap = layout->order, at = 0;
    const uint32_t last = heap[--count];
    for (uint32_t child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && lease_comes_first(layout, heap[child + 1], heap[child]);
        if (!lease_comes_first(layout, heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

void creel_order_rebuild(const creel_file_layout *layout)
{
    uint32_t returned = 0, top = layout->lease_count;
    for (uint32_t i = layout->lease_count; i-- > 0;) {
        const uint64_t owner = creel_file_mark_read(&layout->leases[i].owner);
        if (owner == CREEL_LEASE_RETURNED)
            creel_order_push(layout, returned++, i);
        else if (owner == CREEL_LEASE_VACANT && layout->order[--top] != i) /* to dirty fewer pages */
            layout->order[top] = i;
    }
}

/* The machine may have been started again since, and creel_now's clock with it. The wall clock may have been
 * set back, so no rest is given more than its whole length. */
void creel_order_restart(const creel_file_layout *layout)
{
    const int64_t wall = creel_os_wall_clock(), now = creel_now();
    creel_file_ledger *ledger = creel_file_ledger_of(layout);
    ledger->returned = ledger->lease_bound = 0;
    ledger->lease = CREEL_NO_LEASE;
    for (uint32_t i = 0; i < layout->lease_count; i++) {
        creel_file_lease *lease = &layout->leases[i];
        const uint64_t owner = creel_file_mark_read(&lease->owner);
        if (owner == CREEL_LEASE_VACANT)
            continue;
        if (owner != CREEL_LEASE_RETURNED || lease->rest < 0) {
            lease->rest = 0;
            lease->wall_due = wall;
            creel_file_mark_set(&lease->owner, CREEL_LEASE_RETURNED);
        }
        const int64_t left = creel_earlier(creel_time_add(lease->wall_due, -wall), lease->rest);
        lease->due = creel_time_add(now, left);
        lease->wall_due = creel_time_add(wall, left);
        ledger->returned++;
        ledger->lease_bound = i + 1;
    }
    creel_order_rebuild(layout);
}

#endif
