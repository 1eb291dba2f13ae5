/* A contender is one implementation of one kind of container.
 *
 * Workloads reach every contender through one indirect call, behind which header-only peers are inlined,
 * while creel pays for a second call, into the shared library. Nothing is destroyed: each contender has a
 * process to itself, which ends with its row. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "support.h"

#include <assert.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum kind { FIFO, TASKS, LIFO, PRIORITY, LIST, DEQUE, LAZY, COUNTER, DICT, CACHE };
enum side { PRODUCER, CONSUMER };

#define MAX_BATCH 64

/* GLib, APR and RocksDB hold pointers. Items go in the pointer itself, which spares them an allocation. */
static inline void *as_pointer(uint64_t item)
{
    void *pointer;
    static_assert(sizeof pointer == sizeof item, "the benchmark needs 64-bit pointers");
    memcpy(&pointer, &item, sizeof item);
    return pointer;
}

/* Items are never 0. In a PRIORITY queue an item is also its priority, and the lowest goes first. A LIST
 * gives back its newest item and a DEQUE its oldest. Only FIFO, TASKS and LIFO are asked to wait. A TASKS
 * queue marks each item done as it is taken. A LAZY value only has `get`, which gives LAZY_VALUE. */
struct sequence_calls {
    void *(*create)(size_t capacity, int setting);   /* 0: unbounded */
    void *(*attach)(void *sequence, enum side side); /* optional: a handle for one thread's puts or gets */
    void (*put)(void *handle, uint64_t item);
    uint64_t (*get)(void *handle);
    void (*put_many)(void *handle, const uint64_t *items, size_t count);
    size_t (*get_many)(void *handle, uint64_t *items, size_t max); /* waits for the first only */
    void (*join)(void *sequence);                                  /* TASKS */
};
#define LAZY_VALUE 42

/* A COUNTER's keys have any length, and its `put` adds. The others' keys are each a struct fixed_key. */
struct keyed_calls {
    void *(*create)(size_t capacity, int setting); /* only a CACHE is told its capacity */
    void (*put)(void *map, creel_key key, uint64_t value);
    bool (*get)(void *map, creel_key key, uint64_t *value);
    uint64_t (*total)(void *map); /* of a COUNTER's counts; for the others, the number of entries */
};

struct fixed_key {
    uint64_t scrambled;
    uint64_t id; /* what a cache holds for this key */
};

static inline struct fixed_key fixed_key_of(creel_key key)
{
    struct fixed_key fixed;
    memcpy(&fixed, key.data, sizeof fixed);
    return fixed;
}

struct contender {
    const char *name;
    enum kind kind;
    int setting;
    const struct sequence_calls *sequence;
    const struct keyed_calls *keyed;
};

/* Each list ends with a NULL name. */
extern const struct contender creel_sequences[], creel_keyed[], plain_sequences[], plain_keyed[];
extern const struct contender bare_sequences[], glib_sequences[], apr_sequences[];
extern const struct contender cxx_sequences[], cxx_keyed[];

/* Counts through the contenders that were built in; NULL past the last. */
const struct contender *contender_at(size_t index);
/* `patterns` are shell patterns, divided by commas. NULL matches nothing. */
bool contender_matches(const struct contender *contender, const char *patterns);

void *contender_create(const struct contender *contender, size_t capacity);
void *contender_attach(const struct contender *contender, void *sequence, enum side side);

#ifdef __cplusplus
}
#endif
#endif
