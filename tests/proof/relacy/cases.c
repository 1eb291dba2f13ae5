/* Each case uses the library's own functions, and needs every ordering that it is the first to run. */
#include "model.h"
#include "support/wrap.h"
#include "sync/futex.h"
#include "sync/readers.h"
#include "sync/version.h"

#include <stdlib.h>

static struct {
    creel_mutex mutex;
    creel_published puts, gets;
    creel_version_word version;
    _Atomic uint64_t halves[2];
    uintptr_t word;
    creel_readers readers;
    _Atomic bool is_unlinked, has_missed;
    char block;
    void *freed[8]; /* kept until the next execution, so that no address stands for two atomics */
    size_t freed_count;
} world;

REPLACES(creel_mutex_lock_contended, yield_and_lock);
bool yield_and_lock(creel_mutex *mutex, creel_backoff backoff, int64_t deadline)
{
    (void)backoff, (void)deadline;
    while (!creel_fast_mutex_retry(&mutex->fast))
        model_yield();
    return true;
}

REPLACES(creel_nap, yield_for_a_nap);
void yield_for_a_nap(int64_t ns)
{
    (void)ns;
    model_yield();
}

REPLACES(creel_free, note_free);
void note_free(void *block)
{
    if (block == &world.block)
        model_write(0, 1);
    else if (block)
        world.freed[world.freed_count++] = block;
}

static void begin(void)
{
    for (size_t i = 0; i < world.freed_count; i++)
        free(world.freed[i]);
    memset(&world, 0, sizeof world);
    creel_self.stripe = 0;
    creel_host.cpus = 2;
    creel_host.fast_mutex = true;
    creel_host.spins = false;
}

static void count_under_the_mutex(unsigned thread)
{
    (void)thread;
    creel_mutex_lock(&world.mutex);
    model_write(0, model_read(0) + 1);
    creel_mutex_unlock(&world.mutex);
}

/* A ring of two slots, with one putter and one getter. */
static void pass_items(unsigned thread)
{
    for (unsigned count = 0; thread < 2 && count < 4; count++) {
        while (thread == 0 ? count - creel_published_read(&world.gets) == 2
                           : creel_published_read(&world.puts) == count)
            model_yield();
        if (thread == 0)
            model_write(count % 2, (int)count + 1);
        else
            model_require(model_read(count % 2) == (int)count + 1);
        creel_publish(thread == 0 ? &world.puts : &world.gets, count + 1);
    }
}

static void copy_two_halves(unsigned thread)
{
    if (thread == 0) {
        for (uint64_t number = 1; number <= 2; number++) {
            creel_version_begin_write(&world.version);
            atomic_store_explicit(&world.halves[0], number, memory_order_relaxed);
            atomic_store_explicit(&world.halves[1], number, memory_order_relaxed);
            creel_version_end_write(&world.version);
        }
        return;
    }
    const uint32_t seen = creel_version_begin_read(&world.version);
    const uint64_t first = atomic_load_explicit(&world.halves[0], memory_order_relaxed);
    const uint64_t second = atomic_load_explicit(&world.halves[1], memory_order_relaxed);
    model_require(!creel_version_validate(&world.version, seen) || first == second);
}

/* The word stands for a pointer to the plain variable. */
static void replace_a_word(unsigned thread)
{
    uintptr_t word = 1;
    if (thread == 0) {
        model_write(0, 1);
        creel_word_replace(&world.word, &word, sizeof word);
        return;
    }
    const uint32_t seen = creel_version_begin_read(&world.version);
    creel_version_copy(&word, &world.word, sizeof word);
    if (creel_version_validate(&world.version, seen) && word == 1)
        model_require(model_read(0) == 1);
}

/* Relacy never gives a stale read of an atomic's initial value. */
static void begin_without_stripes(void)
{
    begin();
    atomic_store_explicit(&world.readers.last, 0, memory_order_relaxed);
}

static void begin_with_old_halves(void)
{
    begin();
    atomic_store_explicit(&world.halves[0], 1, memory_order_relaxed);
    atomic_store_explicit(&world.halves[1], 1, memory_order_relaxed);
}

/* Two threads each change one thing and then read the other. They cannot both miss. */
static void change_and_then_read(unsigned thread)
{
    if (thread >= 2)
        return;
    atomic_store_explicit(&world.halves[thread], 2, memory_order_relaxed);
    creel_version_flush();
    if (atomic_load_explicit(&world.halves[1 - thread], memory_order_relaxed) != 2)
        model_require(!atomic_exchange_explicit(&world.has_missed, true, memory_order_relaxed));
}

/* Whoever sees the stripes knows how many there are. */
static void start_stripes(unsigned thread)
{
    if (thread < 2)
        creel_readers_start(&world.readers);
    else if (creel_readers_stripes(&world.readers))
        model_require(creel_readers_last(&world.readers) != 0);
}

static void begin_with_stripes(void)
{
    begin();
    creel_readers_start(&world.readers);
    note_free(creel_readers_stripes(&world.readers));
}

/* Freeing the block writes to the plain variable. */
static void read_while_retiring(unsigned thread)
{
    if (thread == 0) {
        atomic_store_explicit(&world.is_unlinked, true, memory_order_relaxed);
        creel_readers_retire(&world.readers, &world.block, CREEL_RETIRED_LIMIT);
        model_require(model_read(0) == 1);
        return;
    }
    creel_reader *reader = creel_readers_enter(&world.readers);
    if (!atomic_load_explicit(&world.is_unlinked, memory_order_relaxed))
        model_require(model_read(0) == 0);
    creel_reader_leave(reader);
}

const struct model_case model_cases[] = {
    {"the mutex", begin, count_under_the_mutex},
    {"a FIFO's counts", begin, pass_items},
    {"a version word", begin, copy_two_halves},
    {"a value of one word", begin, replace_a_word},
    {"a change that has returned", begin_with_old_halves, change_and_then_read},
    {"starting the stripes", begin_without_stripes, start_stripes},
    {"a grace period", begin_with_stripes, read_while_retiring},
    {0},
};
