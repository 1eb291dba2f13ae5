/* Blocks are cut from one arena and never reused within a schedule. So addresses, which order some locks,
 * are the same in every replay, and a freed block keeps its poison until the end, when it is checked. A read
 * of poison may go unnoticed, unless the explorer is built with AddressSanitizer. */
#include "heap.h"

#include "explorer.h"

#include <stdalign.h>
#include <string.h>

#if defined __has_feature && !defined __SANITIZE_ADDRESS__
#define HAS_ASAN __has_feature(address_sanitizer)
#elif defined __SANITIZE_ADDRESS__
#define HAS_ASAN 1
#else
#define HAS_ASAN 0
#endif

#if HAS_ASAN
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

enum {
    ARENA_SIZE = 8 << 20,
    MAX_BLOCKS = 4096,
    ALIGNMENT = 128,
    GUARD_SIZE = 16,
    UNWRITTEN = 0xa5,
    POISON = 0xdd,
};

typedef struct {
    unsigned char *start;
    size_t size;
    bool freed;
} block;

static alignas(ALIGNMENT) unsigned char arena[ARENA_SIZE];
static size_t arena_used;
static block blocks[MAX_BLOCKS]; /* by address */
static size_t block_count;

static void poison(unsigned char *start, size_t size)
{
    memset(start, POISON, size);
    ASAN_POISON_MEMORY_REGION(start, size);
}

static bool is_poison(const unsigned char *start, size_t size)
{
    return size == 0 || (start[0] == POISON && memcmp(start, start + 1, size - 1) == 0);
}

static void *allocate(size_t size, int fill)
{
    const size_t taken = (size + GUARD_SIZE + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > ARENA_SIZE || taken > ARENA_SIZE - arena_used || block_count == MAX_BLOCKS)
        fail("the explorer's heap has no room for %zu bytes", size);
    unsigned char *start = arena + arena_used;
    arena_used += taken;
    blocks[block_count++] = (block){.start = start, .size = size};
    poison(start + size, GUARD_SIZE);
    return memset(start, fill, size);
}

static block *block_around(const void *address)
{
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)arena;
    if (offset >= arena_used)
        return NULL;
    size_t low = 0;
    for (size_t high = block_count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        if (blocks[middle].start <= arena + offset)
            low = middle;
        else
            high = middle;
    }
    return &blocks[low];
}

static block *live_block(const void *start)
{
    block *found = block_around(start);
    if (found == NULL || found->start != start || found->freed)
        fail("freed a block twice, or something that is no block");
    return found;
}

static void *heap_alloc(size_t size)
{
    return allocate(size, UNWRITTEN);
}

static void *heap_alloc_zeroed(size_t size)
{
    return allocate(size, 0);
}

static size_t heap_size_of(void *start)
{
    return live_block(start)->size;
}

static void heap_free(void *start)
{
    if (start == NULL)
        return;
    block *freed = live_block(start);
    freed->freed = true;
    poison(freed->start, freed->size);
}

static void *heap_realloc(void *start, size_t size)
{
    void *moved = heap_alloc(size);
    if (start != NULL) {
        const size_t old_size = heap_size_of(start);
        memcpy(moved, start, old_size < size ? old_size : size);
        heap_free(start);
    }
    return moved;
}

void heap_install(void)
{
    test_use_heap(&(test_heap){.alloc = heap_alloc,
                               .alloc_zeroed = heap_alloc_zeroed,
                               .alloc_aligned = heap_alloc_zeroed,
                               .resize = heap_realloc,
                               .release = heap_free,
                               .size_of = heap_size_of});
}

void heap_end(void)
{
    ASAN_UNPOISON_MEMORY_REGION(arena, arena_used);
    for (size_t i = 0; i < block_count; i++) {
        if (!blocks[i].freed)
            fail("leaked a block of %zu bytes", blocks[i].size);
        if (!is_poison(blocks[i].start, blocks[i].size + GUARD_SIZE))
            fail("wrote to a block of %zu bytes after freeing it, or past its end", blocks[i].size);
    }
    arena_used = 0;
    block_count = 0;
}
