#include "workload.h"

#define MANY_TO_MANY "folly,moodycamel,onetbb,glib,apr,plain"
#define ONE_TO_ONE MANY_TO_MANY ",readerwriterqueue"
#define HEAPS "onetbb,stdcxx,plain"
#define REMOVING_MAPS "boost,folly_map,liburcu,libcuckoo,onetbb-hash,plain"
#define MAPS REMOVING_MAPS ",onetbb-unordered"
#define REMOVING_TREES "folly_skiplist,stdcxx,glib"
#define TREES REMOVING_TREES ",onetbb"
#define LRU_CACHES "rocksdb-lru,plain"
#define CLOCK_CACHES "rocksdb-clock,plain"

/* The fields that every row has. */
#define ROW(name_, title_, kind_, workload_, size_)                                                          \
    .name = (name_), .title = (title_), .kind = (kind_), .workload = &(workload_), .size = (size_)
#define SIDES(producers_, consumers_) .producers = (producers_), .consumers = (consumers_)
#define ALSO_ALONE .one_thread = {.peers = "plain"}
#define ALSO_ALONE_WITH_GOALS .one_thread = {"plain", 0.9, 1.3}

/* clang-format off */
/* A cache with a feature, beside one without. */
#define COST(name, title, kind, feature, at_least) \
    {ROW("cost/" name, title, kind, use_cache, 8192), .subject = "creel+" feature, .groups = {{"creel", at_least, 0}}}

/* The rows of crowds, stalls and bytes are titled by their container. */
#define CROWD_OF(type, kind, size, others, threads_, longer_) \
    {ROW("crowd/" type "/" #threads_, type, kind, in_a_crowd, size), .threads = (threads_), .longer = (longer_), \
     .work_ns = 200, .groups = {{"plain", 0.9, 1.5}, {.peers = (others)}}}
#define CROWDS(type, kind, size, others) CROWD_OF(type, kind, size, others, 2, 1), \
    CROWD_OF(type, kind, size, others, 16, 2), CROWD_OF(type, kind, size, others, 128, 4)

#define STALL_OF(subject_, type, kind, call_) \
    {ROW("stall/" type "/" call_, type, kind, longest_stall, 5000000), .call = (call_), .subject = (subject_)}
#define STALL(type, kind, call) STALL_OF("creel", type, kind, call)
#define STALLS_OF_ANY(type, kind) STALL(type, kind, "grow"), STALL(type, kind, "size"), STALL(type, kind, "clear")
#define STALLS_OF_QUEUE(type, kind) STALLS_OF_ANY(type, kind), \
    STALL(type, kind, "snapshot"), STALL(type, kind, "remove_if"), STALL(type, kind, "resize")
#define STALLS_OF_CACHE(type, kind) STALLS_OF_QUEUE(type, kind), \
    STALL(type, kind, "for_each"), STALL(type, kind, "evict"), STALL(type, kind, "get_stats"), \
    STALL_OF("creel+clock", type, kind, "expire"), STALL_OF("creel+clock", type, kind, "get_stats_after_expiry")

#define BYTES_AT(type, kind, size) {ROW("bytes/" type "/" #size, type, kind, footprint, size)}
#define BYTES_OF(type, kind) \
    BYTES_AT(type, kind, 1), BYTES_AT(type, kind, 100), BYTES_AT(type, kind, 10000), BYTES_AT(type, kind, 500000)
/* clang-format on */

const struct row rows[] = {
    {ROW("fifo/1+1", "FIFO of 1024, 1+1 threads", FIFO, stream_items, 1024), SIDES(1, 1),
     .groups = {{ONE_TO_ONE, 1.6, 3}, {"atomic_queue,plain-ring", 0.5, 0.75}}, ALSO_ALONE_WITH_GOALS},
    /* Where threads outnumber CPUs, a reading must span many of the scheduler's time slices. */
    {ROW("fifo/8+8", "FIFO, 8+8 threads", FIFO, stream_items, 1024), SIDES(8, 8), .longer = 3,
     .groups = {{MANY_TO_MANY, 2.3, 4}}},
    {ROW("fifo/4+1", "FIFO, 4+1 threads", FIFO, stream_items, 1024), SIDES(4, 1), .longer = 2,
     .groups = {{MANY_TO_MANY, 1, 2}}},
    {ROW("fifo/work", "FIFO, 200 ns of work an item", FIFO, stream_items, 1024), .work_ns = 200,
     .groups = {{.peers = MANY_TO_MANY}}},
    {ROW("fifo/batches", "FIFO, batches of 64", FIFO, stream_items, 1024), .batch = MAX_BATCH,
     .groups = {{.peers = MANY_TO_MANY}}},
    {ROW("fifo/round-trip", "FIFO, round trip", FIFO, round_trip, 0), SIDES(1, 1),
     .groups = {{.peers = ONE_TO_ONE}}},
    {ROW("fifo/trickle", "FIFO, an item every 200 µs", FIFO, trickle, 0), SIDES(1, 1),
     .groups = {{.peers = ONE_TO_ONE}}},
    {ROW("lifo/stream", "LIFO of 1024", LIFO, stream_items, 1024), .groups = {{.peers = "plain"}},
     ALSO_ALONE},
    {ROW("priority/hold", "Priority queue of 1000", PRIORITY, hold_items, 1000), .groups = {{HEAPS, 2.3, 4}},
     ALSO_ALONE_WITH_GOALS},
    {ROW("priority/work", "Priority queue, 200 ns of work an item", PRIORITY, hold_items, 1000),
     .work_ns = 200, .groups = {{.peers = HEAPS}}},
    {ROW("timers/move", "Moving one of 100,000 timers", TIMERS, move_timers, 100000),
     .groups = {{"plain", 1, 1.5}}, ALSO_ALONE},
    {ROW("list/append-pop", "List of 1000, append and pop", LIST, hold_items, 1000),
     .groups = {{.peers = "glib,plain"}}, ALSO_ALONE},
    {ROW("deque/push-pop", "Deque of 1000, push and pop", DEQUE, hold_items, 1000),
     .groups = {{.peers = "glib,plain"}}, ALSO_ALONE},

    {ROW("dict/hot", "Dict, 4 hot keys, only reads", DICT, use_dict, 4), .groups = {{MAPS, 0.9, 1.4}}},
    {ROW("dict/reads", "Dict of 10,000, only reads", DICT, use_dict, 10000), .groups = {{MAPS, 1.5, 2.5}}},
    {ROW("dict/zipf", "Dict of 50,000, Zipf, 90% reads", DICT, use_dict_by_zipf, 50000), .writes_in_ten = 1,
     .groups = {{MAPS, 1.3, 2}}},
    {ROW("dict/reads-90", "Dict of 50,000, 90% reads", DICT, use_dict, 50000), .writes_in_ten = 1,
     .groups = {{MAPS, 1, 1.5}}, ALSO_ALONE_WITH_GOALS},
    {ROW("dict/reads-50", "Dict, 50% reads", DICT, use_dict, 50000), .writes_in_ten = 5,
     .groups = {{MAPS, 1, 1.5}}, ALSO_ALONE_WITH_GOALS},
    {ROW("dict/one-thread", "Dict, 90% reads, one thread", DICT, use_dict, 50000), .writes_in_ten = 1,
     .threads = 1, .groups = {{MAPS, 1, 1.3}}},
    {ROW("dict/text", "Dict, text keys of 5 to 44 bytes", TEXT_DICT, use_dict, 50000), .writes_in_ten = 1,
     .groups = {{MAPS, 1, 1.5}}, ALSO_ALONE_WITH_GOALS},
    {ROW("dict/misses", "Dict, half of reads miss", DICT, miss_dict, 50000), .groups = {{MAPS, 1, 1.5}}},
    {ROW("dict/churn", "Dict, inserts and removals", DICT, churn_dict, 50000),
     .groups = {{REMOVING_MAPS, 1, 1.5}}, ALSO_ALONE_WITH_GOALS},
    {ROW("dict/large", "Dict of 700,000, 90% reads", DICT, use_dict, 700000), .writes_in_ten = 1,
     .groups = {{MAPS, 1, 2}}, ALSO_ALONE_WITH_GOALS},
    {ROW("dict/many", "Dict of 5 million, 64 gets at once", DICT, read_many, 5000000),
     .groups = {{"boost", 1, 1.5}}},
    {ROW("counter/words", "Counter, English words", COUNTER, count_words, 4000000),
     .groups = {{MAPS, 1.2, 2}}, ALSO_ALONE_WITH_GOALS},
    {ROW("counter/hot", "Counter, 4 hot keys", COUNTER, count_keys, 4), .groups = {{MAPS, 4, 8}},
     ALSO_ALONE_WITH_GOALS},

    {ROW("tree/reads-90", "Tree of 50,000, 90% reads", TREE, use_dict, 50000), .writes_in_ten = 1,
     .groups = {{TREES, 1.5, 3}}, .one_thread = {TREES, 1.5, 2.5}},
    {ROW("tree/large", "Tree of 700,000, 90% reads", TREE, use_dict, 700000), .writes_in_ten = 1,
     .groups = {{TREES, 2, 4}}},
    {ROW("tree/large-one-thread", "Tree of 700,000, one thread", TREE, use_dict, 700000), .writes_in_ten = 1,
     .threads = 1, .groups = {{TREES, 1.5, 2.5}}},
    {ROW("tree/ranges", "Tree, ranges of 100", TREE, read_ranges, 50000), .groups = {{TREES, 2, 5}},
     .one_thread = {TREES, 2, 5}},
    /* oneTBB's map cannot remove a key while another thread uses it. */
    {ROW("tree/churn", "Tree, inserts and removals", TREE, churn_dict, 50000),
     .groups = {{REMOVING_TREES, 1, 2}}, .one_thread = {TREES, 1, 2}},
    {ROW("tree/text", "Tree, keys that share 39 of 44 bytes", TEXT_TREE, use_dict, 50000), .writes_in_ten = 1,
     .groups = {{TREES, 1, 2}}, .one_thread = {TREES, 1, 2}},

    {ROW("cache/lru", "LRU cache of 8192", LRU_CACHE, use_cache, 8192), .groups = {{LRU_CACHES, 1.2, 2}},
     ALSO_ALONE_WITH_GOALS},
    {ROW("cache/lru-work", "LRU cache, 200 ns of work a get", LRU_CACHE, use_cache, 8192), .work_ns = 200,
     .groups = {{.peers = LRU_CACHES}}},
    {ROW("cache/adaptive", "Adaptive cache of 8192", ADAPTIVE_CACHE, use_cache, 8192),
     .groups = {{CLOCK_CACHES, 1.1, 1.7}}, ALSO_ALONE_WITH_GOALS},
    {ROW("cache/adaptive-hits", "Adaptive cache, 99% hits", ADAPTIVE_CACHE, hit_cache, 8192),
     .groups = {{CLOCK_CACHES, 1.5, 3}}},
    {ROW("cache/adaptive-large", "Adaptive cache of 524,288", ADAPTIVE_CACHE, use_cache, 524288),
     .groups = {{CLOCK_CACHES, 0.9, 1.3}}, ALSO_ALONE_WITH_GOALS},
    COST("lru-ttl", "LRU cache with a TTL", LRU_CACHE, "ttl", 0.7),
    COST("lru-idle", "LRU cache with idle expiry", LRU_CACHE, "idle", 0),
    COST("lru-weights", "LRU cache with weights", LRU_CACHE, "weights", 0),
    COST("adaptive-ttl", "Adaptive cache with a TTL", ADAPTIVE_CACHE, "ttl", 0),
    COST("adaptive-idle", "Adaptive cache with idle expiry", ADAPTIVE_CACHE, "idle", 0),
    COST("adaptive-weights", "Adaptive cache with weights", ADAPTIVE_CACHE, "weights", 0),
    {ROW("lazy/hits", "Lazy value, once loaded", LAZY, read_lazy, 0), .groups = {{"plain-once", 0.6, 1}}},

    {ROW("pool/tasks", "Pool, empty tasks", POOL, run_tasks, 0),
     .groups = {{"glib", 3, 0}, {"folly", 1, 0}, {.peers = "onetbb"}}},
    {ROW("pool/futures", "Pool, a future for each task", POOL, run_futures, 0),
     .groups = {{.peers = "glib"}, {.peers = "folly"}, {.peers = "onetbb"}}},
    {ROW("pool/latency", "Idle pool, submit to result", POOL, idle_pool, 0),
     .groups = {{.peers = "glib,folly,onetbb"}}},
    {ROW("loop/even", "Parallel loop, 100,000 short items", LOOP, even_loop, 100000),
     .groups = {{"onetbb", 0.9, 1.1}, {"openmp", 0.9, 1.1}}},
    {ROW("loop/uneven", "Parallel loop, 1000 uneven items", LOOP, uneven_loop, 1000),
     .groups = {{"onetbb", 0.9, 1.1}, {"openmp", 0.9, 1.1}}},

    CROWDS("fifo", FIFO, 1024, "folly,moodycamel,onetbb,glib,apr"),
    CROWDS("priority", PRIORITY, 1000, "onetbb,stdcxx"),
    CROWDS("list", LIST, 1000, "glib"),
    CROWDS("dict", DICT, 8192, "boost,libcuckoo,onetbb-hash,onetbb-unordered"),
    CROWDS("counter", COUNTER, 8192, "boost,libcuckoo,onetbb-hash,onetbb-unordered"),
    CROWDS("lru", LRU_CACHE, 8192, "rocksdb-lru"),
    CROWDS("adaptive", ADAPTIVE_CACHE, 8192, "rocksdb-clock"),

    STALLS_OF_QUEUE("fifo", FIFO),
    STALLS_OF_QUEUE("priority", PRIORITY),
    STALLS_OF_ANY("list", LIST),
    STALL("list", LIST, "snapshot"),
    STALL("list", LIST, "remove_if"),
    STALL("list", LIST, "sort"),
    STALL("list", LIST, "reverse"),
    STALL("list", LIST, "find"),
    STALL("list", LIST, "remove"),
    STALL("list", LIST, "append_unique"),
    STALL("list", LIST, "insert"),
    STALLS_OF_ANY("deque", DEQUE),
    STALL("deque", DEQUE, "snapshot"),
    STALL("deque", DEQUE, "rotate"),
    STALLS_OF_ANY("dict", DICT),
    STALL("dict", DICT, "snapshot"),
    STALL("dict", DICT, "drain"),
    STALL("dict", DICT, "for_each"),
    STALL("dict", DICT, "remove_if"),
    STALLS_OF_ANY("counter", COUNTER),
    STALL("counter", COUNTER, "total"),
    STALL("counter", COUNTER, "most_common_10"),
    STALL("counter", COUNTER, "most_common_all"),
    STALL("counter", COUNTER, "drain"),
    STALLS_OF_CACHE("lru", LRU_CACHE),
    STALLS_OF_CACHE("adaptive", ADAPTIVE_CACHE),

    BYTES_OF("fifo", FIFO),
    BYTES_OF("priority", PRIORITY),
    BYTES_OF("list", LIST),
    BYTES_OF("deque", DEQUE),
    BYTES_OF("dict", DICT),
    BYTES_OF("text-dict", TEXT_DICT),
    BYTES_OF("tree", TREE),
    BYTES_OF("counter", COUNTER),
    BYTES_OF("lru", LRU_CACHE),
    BYTES_OF("adaptive", ADAPTIVE_CACHE),
};
const size_t row_count = COUNT_OF(rows);
