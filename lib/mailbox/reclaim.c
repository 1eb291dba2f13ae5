/* Finds the leases whose owners have died, and returns them. */
#include "base/memory.h"
#include "mailbox/file.h"
#include "store/sort.h"

enum { REMEMBERED_OWNERS = 64 };

/* Asking about an owner is a system call, and one owner may have many leases. */
struct owner_memo {
    uint64_t owner;
    bool is_alive;
};

static bool lease_owner_is_alive(const creel_file *file, struct owner_memo *memos, uint64_t owner)
{
    struct owner_memo *memo = &memos[owner % REMEMBERED_OWNERS];
    if (memo->owner != owner)
        *memo = (struct owner_memo){owner, creel_file_is_alive(file, owner)};
    return memo->is_alive;
}

static int compare_lease_ids(const void *a, const void *b, void *table)
{
    const creel_file_lease *leases = table;
    const uint64_t first = leases[*(const uint32_t *)a].id, second = leases[*(const uint32_t *)b].id;
    return (first > second) - (first < second);
}

creel_status creel_file_reclaim_locked(creel_file *file, bool is_leaving, creel_file_deferred *deferred)
{
    const creel_file_layout *layout = &file->layout;
    const creel_file_ledger *ledger = &layout->control->ledger;
    const uint64_t owned = ledger->delivered - ledger->done - ledger->returned;
    if (owned > layout->lease_count)
        return creel_file_damaged();

    struct owner_memo memos[REMEMBERED_OWNERS] = {0};
    uint32_t *orphans = NULL; /* with as much room again, for sorting */
    size_t orphan_count = 0;
    bool has_asked_for_memory = false;
    creel_status status = CREEL_OK;
    for (uint32_t i = 0, met = 0; i < layout->lease_count && met < owned && status == CREEL_OK; i++) {
        const uint64_t owner = layout->leases[i].owner;
        if (owner == CREEL_LEASE_VACANT || owner == CREEL_LEASE_RETURNED)
            continue;
        met++;
        if (owner == file->number ? !is_leaving : lease_owner_is_alive(file, memos, owner))
            continue;
        if (!has_asked_for_memory)
            orphans = creel_alloc(2 * (size_t)owned * sizeof *orphans);
        has_asked_for_memory = true;
        if (orphans)
            orphans[orphan_count++] = i;
        else /* without memory they still come back, but in the table's order */
            status = creel_file_return_lease_locked(file, i, deferred);
    }

    if (orphans)
        creel_sort(orphans, orphans + owned, orphan_count, sizeof *orphans, compare_lease_ids,
                   layout->leases);
    for (size_t i = 0; i < orphan_count && status == CREEL_OK; i++)
        status = creel_file_return_lease_locked(file, orphans[i], deferred);
    creel_free(orphans);
    return status;
}
