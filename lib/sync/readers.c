#include "sync/readers.h"

#include "sync/futex.h"
#include "sync/spin.h"

enum {
    FEWEST_READER_STRIPES = 8, /* a preempted reader keeps its stripe, so even one CPU needs several */
    MOST_READER_STRIPES = 256,
    /* A grace period costs a cache miss for each active reader, so one serves this many blocks or bytes. */
    RETIRED_BATCH = 128,
    RETIRED_BATCH_BYTES = 16384
};

static void free_retired(creel_retired *retired)
{
    for (size_t i = 0; i < retired->capacity; i++)
        creel_free(retired->blocks[i]);
    creel_free((void *)retired->blocks);
    retired->blocks = NULL;
    retired->count = retired->capacity = retired->bytes = 0;
}

static void free_reader_stripes(creel_reader *stripes, unsigned last)
{
    for (unsigned i = 0; stripes && i <= last; i++) {
        free_retired(&stripes[i].retired);
        creel_mutex_destroy(&stripes[i].retired.mutex);
    }
    creel_free(stripes);
}

/* The CPUs are counted again, because the thread that loaded the library may have been pinned. Of threads
 * that start at once, the first decides how many stripes there are. */
void creel_readers_start(creel_readers *readers)
{
    if (creel_host.detector || creel_readers_stripes(readers))
        return;
    const unsigned cpus = creel_host.cpus > 1 ? creel_host.cpus : creel_count_cpus();
    unsigned count = FEWEST_READER_STRIPES, unset = 0;
    while (count < 2 * cpus && count < MOST_READER_STRIPES)
        count *= 2;
    if (!atomic_compare_exchange_strong_explicit(&readers->last, &unset, count - 1, memory_order_relaxed,
                                                 memory_order_relaxed))
        count = unset + 1;

    creel_reader *stripes = creel_alloc_aligned(count * sizeof *stripes), *none = NULL;
    if (!stripes)
        return;
    for (unsigned i = 0; i < count; i++)
        creel_mutex_init(&stripes[i].retired.mutex);
    CREEL_BEFORE_ATOMIC();
    if (!atomic_compare_exchange_strong_explicit(&readers->stripes, &none, stripes, memory_order_release,
                                                 memory_order_relaxed))
        free_reader_stripes(stripes, count - 1);
}

void creel_readers_destroy(creel_readers *readers)
{
    free_reader_stripes(creel_readers_stripes(readers), creel_readers_last(readers));
}

/* Looking before claiming leaves each holder its cache line. */
creel_reader *creel_readers_enter_another(creel_readers *readers)
{
    creel_reader *stripes = creel_readers_stripes(readers);
    for (unsigned tries = 1; tries < FEWEST_READER_STRIPES; tries++) {
        creel_reader *reader = &stripes[++creel_self.stripe & creel_readers_last(readers)];
        if (!(atomic_load_explicit(&reader->claims, memory_order_relaxed) & 1) &&
            creel_reader_try_claim(reader))
            return reader;
    }
    return NULL;
}

uint64_t creel_readers_total(const creel_readers *readers)
{
    const creel_reader *stripes = creel_readers_stripes(readers);
    uint64_t total = 0;
    for (unsigned i = 0; stripes && i <= creel_readers_last(readers); i++)
        total += atomic_load_explicit(&stripes[i].tally, memory_order_relaxed);
    return total;
}

/* Acquire: it pairs with the store in leave. */
static uint32_t read_claims(const creel_reader *reader)
{
    CREEL_BEFORE_ATOMIC();
    return atomic_load_explicit(&reader->claims, memory_order_acquire);
}

/* A grace period: waits for the reads that are under way. Unless it `must_wait`, it gives up and returns
 * false once a reader has taken longer than a running one would. A reader sends no wake-up, so this polls. */
static bool await_readers(const creel_readers *readers, bool must_wait)
{
    const creel_reader *stripes = creel_readers_stripes(readers);
    const unsigned last = creel_readers_last(readers);
    uint32_t seen[MOST_READER_STRIPES];
    CREEL_FENCE(memory_order_seq_cst);
    for (unsigned i = 0; i <= last; i++)
        seen[i] = read_claims(&stripes[i]);

    int64_t pause = CREEL_READER_FIRST_PAUSE_NS;
    for (unsigned i = 0; i <= last; i++) {
        while (seen[i] & 1 && read_claims(&stripes[i]) == seen[i]) {
            if (creel_host.spins && pause <= CREEL_READER_LAST_PAUSE_NS) {
                creel_spin_pause(pause);
                pause *= 2;
            } else if (must_wait) {
                creel_nap(CREEL_POLL_NS);
            } else {
                return false;
            }
        }
    }
    return true;
}

static bool grow_retired(creel_retired *retired)
{
    const size_t capacity = retired->capacity > 0 ? 2 * retired->capacity : RETIRED_BATCH;
    void **blocks = (void **)creel_realloc((void *)retired->blocks, capacity * sizeof *blocks);
    if (!blocks)
        return false;
    for (; retired->capacity < capacity; retired->capacity++)
        blocks[retired->capacity] = NULL;
    retired->blocks = blocks;
    return true;
}

static creel_retired *lock_retired(const creel_readers *readers)
{
    creel_reader *stripes = creel_readers_stripes(readers);
    creel_retired *retired = &stripes[creel_self.stripe & creel_readers_last(readers)].retired;
    if (!creel_mutex_try_lock(&retired->mutex)) {
        retired = &stripes[++creel_self.stripe & creel_readers_last(readers)].retired;
        creel_mutex_lock_with(&retired->mutex, CREEL_POLL);
    }
    return retired;
}

/* A batch of small blocks is not freed all at once, which would overflow malloc's cache for the thread. Each
 * is freed as a block of the next batch takes its place. */
void creel_readers_defer_free(creel_readers *readers, void *block, size_t size)
{
    creel_retired *retired = lock_retired(readers);
    if (retired->count == retired->capacity && !grow_retired(retired)) {
        await_readers(readers, true);
        free_retired(retired);
        creel_free(block);
    } else {
        creel_free(retired->blocks[retired->count]);
        retired->blocks[retired->count++] = block;
        retired->bytes += size;
        const bool ends_batch =
            retired->count % RETIRED_BATCH == 0 || retired->bytes % RETIRED_BATCH_BYTES < size;
        if (ends_batch && await_readers(readers, retired->bytes >= CREEL_RETIRED_LIMIT)) {
            if (retired->bytes >= RETIRED_BATCH_BYTES || retired->capacity > RETIRED_BATCH)
                free_retired(retired);
            retired->count = retired->bytes = 0;
        }
    }
    creel_mutex_unlock(&retired->mutex);
}

void creel_readers_collect(creel_readers *readers)
{
    creel_reader *stripes = creel_readers_stripes(readers);
    for (unsigned i = 0; stripes && i <= creel_readers_last(readers); i++) {
        creel_retired *retired = &stripes[i].retired;
        creel_mutex_lock(&retired->mutex);
        if (retired->count == 0 || await_readers(readers, false))
            free_retired(retired);
        creel_mutex_unlock(&retired->mutex);
    }
}
