/* The linker's --wrap sends the library's allocations here. */
#include "support/allocator.h"

#include "base/memory.h"
#include "support/wrap.h"

#include <malloc.h>
#include <stdatomic.h>

WRAPS(creel_alloc, wrapped_alloc, real_alloc);
WRAPS(creel_alloc_zeroed, wrapped_alloc_zeroed, real_alloc_zeroed);
WRAPS(creel_alloc_aligned, wrapped_alloc_aligned, real_alloc_aligned);
WRAPS(creel_realloc, wrapped_realloc, real_realloc);
WRAPS(creel_free, wrapped_free, real_free);

#if !CREEL_HAS_UNIX
/* The C library keeps the address of the whole block in the aligned word before the part that it gives out.
 */
static size_t malloc_usable_size(void *block)
{
    char *whole = ((char **)block)[-1];
    return _msize(whole) - (size_t)((char *)block - whole);
}
#endif

static test_heap heap = {real_alloc,   real_alloc_zeroed, real_alloc_aligned,
                         real_realloc, real_free,         malloc_usable_size};

/* Relaxed, and written only by read-modify-write, so that they order nothing in a detector's eyes. */
static atomic_size_t requests, refusals, blocks, bytes_alive;

static _Thread_local struct refusal_plan {
    enum { GRANT_ALL, REFUSE_ONE, REFUSE_THE_REST, REFUSE_LARGE } rule;
    size_t limit; /* the requests still to be granted, or for REFUSE_LARGE the most bytes */
    bool has_refused;
} plan;

static size_t peek(atomic_size_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void add(atomic_size_t *counter, size_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

size_t test_allocations(void)
{
    return peek(&requests);
}

size_t test_refusals(void)
{
    return peek(&refusals);
}

size_t test_blocks_alive(void)
{
    return peek(&blocks);
}

size_t test_bytes_alive(void)
{
    return peek(&bytes_alive);
}

void test_refuse_allocations(size_t granted, bool for_good)
{
    plan = (struct refusal_plan){.rule = for_good ? REFUSE_THE_REST : REFUSE_ONE, .limit = granted};
}

void test_refuse_allocations_over(size_t bytes)
{
    plan = (struct refusal_plan){.rule = REFUSE_LARGE, .limit = bytes};
}

bool test_allow_allocations(void)
{
    plan.rule = GRANT_ALL;
    return plan.has_refused;
}

bool test_refuses(size_t bytes)
{
    add(&requests, 1);
    if (plan.rule == GRANT_ALL || (plan.rule == REFUSE_LARGE && bytes <= plan.limit))
        return false;
    if (plan.rule != REFUSE_LARGE && plan.limit > 0) {
        plan.limit--;
        return false;
    }
    if (plan.rule == REFUSE_ONE)
        plan.rule = GRANT_ALL;
    plan.has_refused = true;
    add(&refusals, 1);
    return true;
}

void test_use_heap(const test_heap *replacement)
{
    heap = *replacement;
}

static void *count_in(void *block)
{
    if (block) {
        add(&blocks, 1);
        add(&bytes_alive, heap.size_of(block));
    }
    return block;
}

static void count_out(void *block)
{
    if (block) {
        add(&blocks, (size_t)-1);
        add(&bytes_alive, -heap.size_of(block));
    }
}

void *wrapped_alloc(size_t size)
{
    return test_refuses(size) ? NULL : count_in(heap.alloc(size));
}

void *wrapped_alloc_zeroed(size_t size)
{
    return test_refuses(size) ? NULL : count_in(heap.alloc_zeroed(size));
}

void *wrapped_alloc_aligned(size_t size)
{
    return test_refuses(size) ? NULL : count_in(heap.alloc_aligned(size));
}

void *wrapped_realloc(void *block, size_t size)
{
    if (test_refuses(size))
        return NULL;
    count_out(block);
    void *moved = heap.resize(block, size);
    count_in(moved ? moved : block);
    return moved;
}

void wrapped_free(void *block)
{
    count_out(block);
    heap.release(block);
}
