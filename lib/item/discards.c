#include "item/discards.h"

#include "item/item.h"

bool creel_discards_reserve(creel_discards *discards, size_t count)
{
    const creel_type *type = discards->type;
    if (type->drop) {
        discards->items =
            count <= creel_discards_local_count(type) ? discards->local : creel_alloc(count * type->size);
        if (!discards->items)
            return false;
    }
    discards->count = count;
    return true;
}

void creel_discards_drop(const creel_discards *discards)
{
    if (discards->items)
        creel_items_drop(discards->type, discards->items, discards->count);
    if (discards->items != discards->local)
        creel_free(discards->items);
}

/* Items that need dropping are filtered in two passes. The first records which match, and may run out of
 * memory. The second removes those, and cannot fail. */
struct selection {
    creel_predicate_fn match;
    void *ctx;
    size_t position; /* of the item that the pass has reached */
    size_t count, removed;
    size_t first;     /* the first match's position */
    creel_ring later; /* the positions of the others */
    bool is_short;    /* of memory */
};

/* Always false, so that the filter which calls it removes nothing. */
static bool record_match(const void *item, void *ctx)
{
    struct selection *selection = ctx;
    const size_t position = selection->position++;
    if (selection->is_short || !selection->match(item, selection->ctx))
        return false;
    if (selection->count++ == 0)
        selection->first = position;
    else if (creel_ring_reserve(&selection->later, 1))
        *(size_t *)creel_ring_at(&selection->later, selection->later.count++) = position;
    else
        selection->is_short = true;
    return false;
}

static bool was_recorded(const void *item, void *ctx)
{
    (void)item;
    struct selection *selection = ctx;
    if (selection->removed == selection->count)
        return false;
    const size_t *next = selection->removed == 0 ? &selection->first
                                                 : creel_ring_at(&selection->later, selection->removed - 1);
    const bool is_match = selection->position++ == *next;
    selection->removed += is_match;
    return is_match;
}

typedef size_t (*filter_fn)(void *store, creel_predicate_fn match, void *ctx, void *removed);

static bool filter_in_two_passes(creel_discards *discards, filter_fn filter, void *store,
                                 creel_predicate_fn match, void *ctx)
{
    struct selection selection = {.match = match, .ctx = ctx, .later = creel_ring_empty(sizeof(size_t))};
    filter(store, record_match, &selection, NULL);
    const bool has_room = !selection.is_short && creel_discards_reserve(discards, selection.count);
    selection.position = 0;
    if (has_room && selection.count > 0)
        filter(store, was_recorded, &selection, discards->items);
    creel_free(selection.later.slots);
    return has_room;
}

static bool filter_store(creel_discards *discards, filter_fn filter, void *store, const void *container,
                         creel_predicate_fn match, void *ctx)
{
    bool is_done = true;
    const void *outer = creel_guard_enter(container);
    if (discards->type->drop)
        is_done = filter_in_two_passes(discards, filter, store, match, ctx);
    else
        discards->count = filter(store, match, ctx, NULL);
    creel_guard_leave(outer);
    return is_done;
}

static size_t filter_ring(void *ring, creel_predicate_fn match, void *ctx, void *removed)
{
    return creel_ring_filter(ring, match, ctx, removed);
}

static size_t filter_heap(void *heap, creel_predicate_fn match, void *ctx, void *removed)
{
    return creel_heap_filter(heap, match, ctx, removed);
}

bool creel_discards_filter_ring(creel_discards *discards, creel_ring *ring, const void *container,
                                creel_predicate_fn match, void *ctx)
{
    return filter_store(discards, filter_ring, ring, container, match, ctx);
}

bool creel_discards_filter_heap(creel_discards *discards, creel_heap *heap, const void *container,
                                creel_predicate_fn match, void *ctx)
{
    return filter_store(discards, filter_heap, heap, container, match, ctx);
}
