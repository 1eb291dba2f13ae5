#include "stores.h"

#include "harness.h"

#if CREEL_HAS_UNIX

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ARENA_SIZE = 64 << 20, HEADER_SIZE = 16 };

/* Blocks are never reused, so each starts zeroed. Its size is just before it. */
static struct {
    unsigned char *start;
    size_t used, page_size;
} arena;

static volatile sig_atomic_t has_stored;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *cut_block(size_t size, size_t unit)
{
    unsigned char *block = arena.start + round_up(arena.used + HEADER_SIZE, unit);
    arena.used = (size_t)(block - arena.start) + round_up(size, unit);
    REQUIRE(arena.used <= ARENA_SIZE);
    memcpy(block - HEADER_SIZE, &size, sizeof size);
    return block;
}

static void *cut_small(size_t size)
{
    return cut_block(size, HEADER_SIZE);
}

/* Stripes are among these, and need pages to themselves. */
static void *cut_pages(size_t size)
{
    return cut_block(size, arena.page_size);
}

static size_t size_of_block(void *block)
{
    size_t size;
    memcpy(&size, (unsigned char *)block - HEADER_SIZE, sizeof size);
    return size;
}

static void *move_block(void *block, size_t size)
{
    void *moved = cut_small(size);
    return block ? memcpy(moved, block, creel_min(size, size_of_block(block))) : moved;
}

static void keep_block(void *block)
{
    (void)block;
}

bool test_watch_stores(void)
{
    if (creel_host.detector)
        return false;
    arena.start = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(arena.start != MAP_FAILED);
    arena.page_size = (size_t)sysconf(_SC_PAGESIZE);
    test_use_heap(&(test_heap){cut_small, cut_small, cut_pages, move_block, keep_block, size_of_block});
    return true;
}

/* The store is then made again, and succeeds. */
static void note_store(int number)
{
    (void)number;
    has_stored = true;
    mprotect(arena.start, ARENA_SIZE,
             PROT_READ | PROT_WRITE); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

bool test_stores_only_to_a_stripe(const creel_readers *readers, void (*read)(void *ctx), void *ctx)
{
    static unsigned char before[256 * sizeof(creel_reader)];
    unsigned char *stripes = readers ? (unsigned char *)creel_readers_stripes(readers) : NULL;
    const size_t size = stripes ? size_of_block(stripes) : 0;
    struct sigaction usual;
    has_stored = false;
    REQUIRE(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = note_store, .sa_flags = (int)SA_RESETHAND},
                      &usual) == 0);
    REQUIRE(mprotect(arena.start, ARENA_SIZE, PROT_READ) == 0);
    if (stripes) {
        memcpy(before, stripes, size);
        REQUIRE(mprotect(stripes, size, PROT_READ | PROT_WRITE) == 0);
    }
    read(ctx);
    REQUIRE(mprotect(arena.start, ARENA_SIZE, PROT_READ | PROT_WRITE) == 0);
    REQUIRE(sigaction(SIGSEGV, &usual, NULL) == 0);

    const size_t own = stripes ? (creel_self.stripe & creel_readers_last(readers)) * sizeof(creel_reader) : 0;
    for (size_t i = 0; i < size; i++) {
        if (stripes[i] != before[i] && (i < own || i >= own + 64))
            return false;
    }
    return !has_stored;
}

#else

bool test_watch_stores(void)
{
    test_skip("no memory can be protected");
    return false;
}

bool test_stores_only_to_a_stripe(const creel_readers *readers, void (*read)(void *ctx), void *ctx)
{
    (void)readers, (void)read, (void)ctx;
    abort();
}

#endif
