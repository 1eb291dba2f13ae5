#include "store/sort.h"

#include "base/memory.h"

struct order {
    size_t size;
    int (*compare)(const void *a, const void *b, void *ctx);
    void *ctx;
};

/* Merges [left, middle) and [middle, end) into `out`. Ties go to the left. */
static void merge(const struct order *order, unsigned char *out, const unsigned char *left,
                  const unsigned char *middle, const unsigned char *end)
{
    const unsigned char *right = middle;
    for (; left < middle && right < end; out += order->size) {
        const unsigned char **first = order->compare(left, right, order->ctx) <= 0 ? &left : &right;
        creel_move(out, *first, order->size);
        *first += order->size;
    }
    memcpy(out, left, (size_t)(middle - left));
    memcpy(out + (middle - left), right, (size_t)(end - right));
}

void creel_sort(void *items, void *spare, size_t count, size_t size,
                int (*compare)(const void *a, const void *b, void *ctx), void *ctx)
{
    const struct order order = {size, compare, ctx};
    const size_t total = count * size;
    unsigned char *from = items;
    unsigned char *to = spare;
    for (size_t run = size; run < total; run *= 2) {
        for (size_t start = 0; start < total;) {
            const size_t middle = creel_min(start + run, total);
            const size_t end = creel_min(middle + run, total);
            merge(&order, to + start, from + start, from + middle, from + end);
            start = end;
        }
        unsigned char *merged = to;
        to = from;
        from = merged;
    }
    if (from != items)
        memcpy(items, from, total);
}
