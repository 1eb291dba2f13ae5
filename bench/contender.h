/* A contender is one implementation of one kind of container, at one setting.
 *
 * Each library's contenders are built into a program of their own, so that it runs with the allocator and the
 * C++ runtime that it was built for. Workloads reach a contender through one indirect call. Header-only peers
 * are inlined behind it, while creel pays for a second call, into its shared library. Nothing is destroyed,
 * because a process serves one contender for one row. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "support.h"

#include <assert.h>

#ifdef __cplusplus
extern "C" {
#endif

enum kind {
    FIFO,
    LIFO,
    PRIORITY,
    LIST,
    DEQUE,
    LAZY,
    COUNTER,
    DICT,
    TEXT_DICT,
    TREE,
    TEXT_TREE,
    LRU_CACHE,
    ADAPTIVE_CACHE,
    POOL,
    LOOP,
    TIMERS
};
enum side { PRODUCER, CONSUMER };

#define MAX_BATCH 64
#define LAZY_VALUE 42

/* Items are never 0. In a PRIORITY queue an item is also its priority, and the lowest goes first. A LIST
 * gives back its newest item and a DEQUE its oldest. Only a FIFO or LIFO is asked to wait. A LAZY value has
 * only `get`, which gives LAZY_VALUE. */
struct sequence_calls {
    void *(*create)(size_t capacity, int setting);   /* 0: unbounded */
    void *(*attach)(void *sequence, enum side side); /* optional: a handle for one thread's puts or gets */
    void (*put)(void *handle, uint64_t item);
    uint64_t (*get)(void *handle);
    void (*put_many)(void *handle, const uint64_t *items, size_t count);
    size_t (*get_many)(void *handle, uint64_t *items, size_t max); /* waits for the first only */
};

struct key {
    const void *data;
    size_t size;
};

struct fixed_key {
    uint64_t scrambled;
    uint64_t id;
};

/* The keys of a COUNTER, TEXT_DICT or TEXT_TREE have any length. A TREE's are each a uint64_t, and the
 * others' are each a struct fixed_key. */
struct keyed_calls {
    /* `size` is a cache's capacity, and for the others a hint. NULL: this release lacks the setting. */
    void *(*create)(size_t size, int setting);
    void (*put)(void *map, struct key key, uint64_t value); /* a COUNTER adds the value */
    bool (*get)(void *map, struct key key, uint64_t *value);
    bool (*remove)(void *map, struct key key); /* only for a DICT or TREE */
    uint64_t (*total)(void *map);              /* of a COUNTER's counts; for the others, the entries */
};

/* For a TREE: the sum of the first `limit` values from `low` on. */
typedef uint64_t (*range_fn)(void *map, struct key low, size_t limit);

/* For a DICT: finds each of up to MAX_BATCH keys, which lie side by side, and gives the sum of their values.
 */
typedef uint64_t (*many_fn)(void *map, const struct key *keys, size_t count);

struct timer_calls {
    void *(*create)(size_t count, int64_t due); /* NULL: this release cannot move an item */
    void (*move)(void *timers, size_t timer, int64_t due);
    size_t (*first)(void *timers); /* which is due, and stays */
};

struct loop {
    size_t count;
    uint64_t seed;
    const uint32_t *steps; /* how much more work each item is; or NULL */
    uint64_t *results;
};

/* Every contender inlines this in a loop of its own. */
static inline void loop_item(const struct loop *loop, size_t index)
{
    uint64_t state = next_random(loop->seed + index);
    for (uint32_t steps = loop->steps ? loop->steps[index] : 0; steps > 0; steps--)
        state = next_random(state);
    loop->results[index] = state;
}

struct loop_calls {
    void *(*create)(size_t threads,
                    int setting); /* the caller is one of them. NULL: this release has no loop */
    void (*run)(void *pool, const struct loop *loop);
};

#define MAX_FUTURES 1000

/* One thread submits. Every task calls pool_task on its item. */
struct pool_calls {
    void *(*create)(size_t workers, int setting); /* NULL: this release has no pool */
    void (*submit)(void *pool, uint64_t item);
    void (*start)(void *pool, size_t slot, uint64_t item); /* submits, and keeps a future in the slot */
    uint64_t (*finish)(void *pool, size_t slot);           /* waits for that future, and frees it */
};

uint64_t pool_task(uint64_t item);

/* Makes a call on the whole of a container that has about `size` entries, and checks its result. */
typedef void (*whole_fn)(void *container, size_t size);

struct whole_calls {
    whole_fn (*find)(enum kind kind, const char *name); /* NULL: this release has no such call */
    void (*discard)(enum kind kind, void *sequence);    /* takes one item, if there is one */
};

struct contender {
    const char *name; /* starts with its program's name; NULL ends a list */
    enum kind kind;
    int setting;
    const char *setting_name; /* NULL if there is only one */
    const struct sequence_calls *sequence;
    const struct keyed_calls *keyed;
    const struct pool_calls *pool;
    const struct whole_calls *whole;
    range_fn sum_range;
    many_fn sum_many;
    const struct timer_calls *timers;
    const struct loop_calls *loop;
};

/* The body of each program's main: it takes orders from creel-bench, on standard input. */
int serve(const struct contender *contenders, const char *version);

#define TEXT_OF(token) #token
#define VERSION_OF(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)

/* GLib, APR and RocksDB hold pointers. Items go in the pointer itself, which spares them an allocation. */
static inline void *as_pointer(uint64_t item)
{
    void *pointer;
    static_assert(sizeof pointer == sizeof item, "the benchmark needs 64-bit pointers");
    memcpy(&pointer, &item, sizeof item);
    return pointer;
}

#ifdef __cplusplus
}
#endif
#endif
