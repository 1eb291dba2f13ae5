#include "workload.h"

#define MILLION ((size_t)1000000)

#define LOCKING_QUEUES "glib,apr,onetbb"
#define QUEUES LOCKING_QUEUES ",moodycamel*"
#define UNBOUNDED_QUEUES "glib,onetbb,moodycamel*"
#define PRIORITY_QUEUES "onetbb,std-priority-queue"
#define LOCKING_MAPS "onetbb-hash-map,libcuckoo"
#define MAPS LOCKING_MAPS ",onetbb-unordered-map"

/* The fields that every row has. */
#define ROW(name_, title_, kind_, workload_, size_, scope_)                                                  \
    .name = (name_), .title = (title_), .kind = (kind_), .workload = &(workload_), .size = (size_),          \
    .scope = (scope_)

#define FIFO_ROW(name, title) ROW("fifo/" name, "FIFO, " title, FIFO, stream_items, 1024, EVERY_MODE)
#define FEATURE_ROW(name, title)                                                                             \
    ROW("feature/cache-" name, "LRU cache with " title, CACHE, use_cache, 8192, USUAL_MODE),                 \
        .subject = "creel-lru-" name, .rivalries = {{"creel-lru", NO_GOAL}}
#define CPU_ROW(name, title, workload, gap, getters, goal)                                                   \
    ROW("cpu/" name, title, FIFO, workload, 1024, USUAL_MODE),                                               \
        .gap_ns = (gap), .producers = 1, .consumers = (getters), .rivalries = {{"plain", goal}}
#define TENFOLD_ROW(name, title, kind, workload, size, peers)                                                \
    ROW("tenfold/" name, title, kind, workload, size, USUAL_MODE), .rivalries = {{peers, NO_GOAL}}
#define MEMORY_ROW(name, title, kind, peers)                                                                 \
    ROW("memory/" name, title, kind, footprint, MILLION, USUAL_MODE), .rivalries = {{peers, NO_GOAL}}
#define PAUSE_ROW(name, title, kind, peers)                                                                  \
    ROW("pause/" name, title, kind, longest_pause, 10 * MILLION, USUAL_MODE), .rivalries = {{peers, NO_GOAL}}
#define EXPIRY_ROW(policy, title, millions)                                                                  \
    ROW("expiry/" policy "-" #millions "m", title " cache of " #millions " million", CACHE, turnover,        \
        (millions)*MILLION, USUAL_MODE),                                                                     \
        .subject = "creel-" policy "-expiring", .rivalries = {{"creel-" policy, NO_GOAL}}

#define NO_GOAL 0
/* At most 1.2 times the CPU time of a condition variable. */
#define FRUGAL (1 / 1.2)

const struct row rows[] = {
    {FIFO_ROW("1+1", "1+1 threads"), .producers = 1, .consumers = 1,
     .rivalries = {{LOCKING_QUEUES, 4}, {"moodycamel*", 3}}},
    {FIFO_ROW("8+8", "8+8 threads"), .producers = 8, .consumers = 8,
     .rivalries = {{LOCKING_QUEUES, 5}, {"moodycamel*", 3}}},
    {ROW("fifo/n+n", "FIFO, all threads", FIFO, stream_items, 1024, MANY_THREADS),
     .rivalries = {{LOCKING_QUEUES, NO_GOAL}, {"moodycamel*", NO_GOAL}}},
    {FIFO_ROW("4+1", "4+1 threads"), .producers = 4, .consumers = 1, .rivalries = {{QUEUES, 1.3}}},
    {FIFO_ROW("batches", "batches of 64"), .batch = MAX_BATCH, .rivalries = {{QUEUES, 4}}},
    {FIFO_ROW("work", "2+2, 200 ns of work a side"), .producers = 2, .consumers = 2, .work_ns = 200,
     .rivalries = {{QUEUES, 1.2}}},
    {ROW("fifo/capacity-16", "FIFO, capacity 16", FIFO, stream_items, 16, EVERY_MODE),
     .rivalries = {{"apr,onetbb", NO_GOAL}, {"glib,moodycamel*", NO_GOAL}}},
    {ROW("fifo/round-trip", "FIFO, round trip", FIFO, round_trip, 1024, EVERY_MODE), .producers = 1,
     .consumers = 1, .rivalries = {{QUEUES, 1}}},
    {ROW("fifo/p99", "FIFO, p99 at 100,000 a second", FIFO, tail_latency, 1024, EVERY_MODE), .producers = 1,
     .consumers = 1, .gap_ns = 10 * MICROSECOND, .rivalries = {{QUEUES, 1}}},
    {ROW("fifo/task-done", "FIFO with task_done", TASKS, stream_items, 1024, EVERY_MODE),
     .rivalries = {{"plain", 3}}},
    {ROW("lifo/stream", "LIFO", LIFO, stream_items, 1024, EVERY_MODE), .rivalries = {{"plain", 2}}},
    {ROW("priority/hold", "Priority queue of 1000", PRIORITY, hold_items, 1000, EVERY_MODE),
     .rivalries = {{PRIORITY_QUEUES, 2.5}}},
    {ROW("list/append-pop", "List, append and pop", LIST, hold_items, 1000, EVERY_MODE),
     .rivalries = {{"garray", 1.5}}},
    {ROW("deque/push-pop", "Deque, push and pop", DEQUE, hold_items, 1000, EVERY_MODE),
     .rivalries = {{"gqueue", 1.5}}},

    {ROW("counter/words", "Counter, English words", COUNTER, count_words, 0, EVERY_MODE),
     .rivalries = {{MAPS, 1.5}}},
    {ROW("counter/hot", "Counter, 4 hot keys", COUNTER, count_uniform, 4, EVERY_MODE),
     .rivalries = {{MAPS, 2}}},
    {ROW("counter/zipf", "Counter, 100,000 Zipf keys", COUNTER, count_zipf, 100000, EVERY_MODE),
     .rivalries = {{MAPS, NO_GOAL}}},
    {ROW("dict/reads-90", "Dict of 65,536, 90% reads", DICT, use_dict, 65536, EVERY_MODE), .writes_in_ten = 1,
     .rivalries = {{LOCKING_MAPS, 1.2}, {"onetbb-unordered-map", NO_GOAL}}},
    {ROW("dict/reads-50", "Dict of 65,536, 50% reads", DICT, use_dict, 65536, EVERY_MODE), .writes_in_ten = 5,
     .rivalries = {{LOCKING_MAPS, 1}, {"onetbb-unordered-map", NO_GOAL}}},
    {ROW("cache/lru-8k", "LRU cache of 8192", CACHE, use_cache, 8192, EVERY_MODE), .subject = "creel-lru",
     .rivalries = {{"rocksdb-lru-*", 1.4}}},
    {ROW("cache/adaptive-8k", "Adaptive cache of 8192", CACHE, use_cache, 8192, EVERY_MODE),
     .subject = "creel-adaptive", .rivalries = {{"rocksdb-hyperclock-*", 1.3}}},
    {ROW("cache/adaptive-roomy", "The same, holding half of all keys", CACHE, use_cache, 8192, USUAL_MODE),
     .subject = "creel-adaptive", .pressure = 2, .rivalries = {{"rocksdb-hyperclock-*", NO_GOAL}}},
    {ROW("cache/adaptive-512k", "Adaptive cache of 524,288", CACHE, use_cache, 524288, EVERY_MODE),
     .subject = "creel-adaptive", .rivalries = {{"rocksdb-hyperclock-*", 1}}},
    {ROW("lazy/hits", "Lazy value, hits", LAZY, read_lazy, 0, EVERY_MODE), .rivalries = {{"plain", NO_GOAL}}},

    {ROW("feature/descriptor", "FIFO with a descriptor", FIFO, stream_items, 1024, USUAL_MODE),
     .subject = "creel-descriptor", .rivalries = {{"creel", NO_GOAL}}},
    {FEATURE_ROW("ttl", "a TTL")},
    {FEATURE_ROW("weights", "weights")},
    {FEATURE_ROW("loading", "get_or_load")},
    {FEATURE_ROW("everything", "all three")},

    {CPU_ROW("idle-alone", "Idle, 1 getter", idle, 0, 1, FRUGAL)},
    {CPU_ROW("idle-crowd", "Idle, 16 getters", idle, 0, 16, FRUGAL)},
    {CPU_ROW("10ms-alone", "An item in 10 ms, 1 getter", trickle, 10 * CREEL_MILLISECOND, 1, FRUGAL)},
    {CPU_ROW("10ms-crowd", "An item in 10 ms, 16 getters", trickle, 10 * CREEL_MILLISECOND, 16, FRUGAL)},
    {CPU_ROW("100us-alone", "An item in 100 µs, 1 getter", trickle, 100 * MICROSECOND, 1, NO_GOAL)},
    {CPU_ROW("100us-crowd", "An item in 100 µs, 16 getters", trickle, 100 * MICROSECOND, 16, NO_GOAL)},
    {CPU_ROW("3us-alone", "An item in 3 µs, 1 getter", trickle, 3 * MICROSECOND, 1, NO_GOAL)},
    {CPU_ROW("3us-crowd", "An item in 3 µs, 16 getters", trickle, 3 * MICROSECOND, 16, NO_GOAL)},

    {ROW("limit/core-to-core", "FIFO, round trip", FIFO, round_trip, 1024, TWO_CPUS), .producers = 1,
     .consumers = 1, .rivalries = {{"cache-line", NO_GOAL}}},
    {ROW("limit/ring", "FIFO, 1+1 threads", FIFO, stream_items, 1024, TWO_CPUS), .producers = 1,
     .consumers = 1, .rivalries = {{"bare-ring", NO_GOAL}}},

    {TENFOLD_ROW("fifo", "FIFO, capacity 10,240", FIFO, stream_items, 10240, QUEUES)},
    {TENFOLD_ROW("lifo", "LIFO, capacity 10,240", LIFO, stream_items, 10240, "plain")},
    {TENFOLD_ROW("priority", "Priority queue of 10,000", PRIORITY, hold_items, 10000, PRIORITY_QUEUES)},
    {TENFOLD_ROW("list", "List of 10,000", LIST, hold_items, 10000, "garray")},
    {TENFOLD_ROW("deque", "Deque of 10,000", DEQUE, hold_items, 10000, "gqueue")},
    {TENFOLD_ROW("counter", "Counter, a million Zipf keys", COUNTER, count_zipf, MILLION, MAPS)},
    {TENFOLD_ROW("dict", "Dict of 655,360, 90% reads", DICT, use_dict, 655360, LOCKING_MAPS),
     .writes_in_ten = 1},
    {TENFOLD_ROW("lru", "LRU cache of 81,920", CACHE, use_cache, 81920, "rocksdb-lru-*"),
     .subject = "creel-lru"},
    {TENFOLD_ROW("adaptive", "Adaptive cache of 81,920", CACHE, use_cache, 81920, "rocksdb-hyperclock-*"),
     .subject = "creel-adaptive"},

    {MEMORY_ROW("fifo", "FIFO", FIFO, UNBOUNDED_QUEUES)},
    {MEMORY_ROW("lifo", "LIFO", LIFO, "plain")},
    {MEMORY_ROW("priority", "Priority queue", PRIORITY, PRIORITY_QUEUES)},
    {MEMORY_ROW("list", "List", LIST, "garray")},
    {MEMORY_ROW("deque", "Deque", DEQUE, "gqueue")},
    {MEMORY_ROW("counter", "Counter", COUNTER, MAPS)},
    {MEMORY_ROW("dict", "Dict", DICT, MAPS)},
    {MEMORY_ROW("lru", "LRU cache", CACHE, "rocksdb-lru-16"), .subject = "creel-lru"},
    {MEMORY_ROW("adaptive", "Adaptive cache", CACHE, "rocksdb-hyperclock-16"), .subject = "creel-adaptive"},

    {PAUSE_ROW("fifo", "FIFO", FIFO, UNBOUNDED_QUEUES)},
    {PAUSE_ROW("lifo", "LIFO", LIFO, "plain")},
    {PAUSE_ROW("priority", "Priority queue", PRIORITY, PRIORITY_QUEUES)},
    {PAUSE_ROW("list", "List", LIST, "garray")},
    {PAUSE_ROW("deque", "Deque", DEQUE, "gqueue")},
    {PAUSE_ROW("counter", "Counter", COUNTER, LOCKING_MAPS)},
    {PAUSE_ROW("dict", "Dict", DICT, LOCKING_MAPS)},
    {PAUSE_ROW("lru", "LRU cache", CACHE, "rocksdb-lru-64"), .subject = "creel-lru"},
    {PAUSE_ROW("adaptive", "Adaptive cache", CACHE, "rocksdb-hyperclock-16"), .subject = "creel-adaptive"},

    {EXPIRY_ROW("lru", "LRU", 1)},
    {EXPIRY_ROW("lru", "LRU", 10)},
    {EXPIRY_ROW("adaptive", "Adaptive", 1)},
    {EXPIRY_ROW("adaptive", "Adaptive", 10)},
};
const size_t row_count = COUNT_OF(rows);
