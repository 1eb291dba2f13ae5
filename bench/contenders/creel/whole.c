/* creel's calls on a whole container. Another thread is using it meanwhile: that one may add an item to a
 * sequence or take it back, and stores only keys that the container was filled with. */
#include "calls.h"

/* No item or value is 0. */
static const uint64_t absent = 0;

static void check_size(size_t found, size_t size)
{
    CHECK(found == size || found == size + 1);
}

static void check_snapshot(creel_status status, creel_snapshot *const *snapshot, size_t size)
{
    CHECK(status == CREEL_OK);
    check_size((*snapshot)->count, size);
    creel.snapshot_destroy(*snapshot);
}

static void check_half_removed(creel_status status, const size_t *removed, size_t size)
{
    CHECK(status == CREEL_OK && *removed > size / 3 && *removed < size);
}

static bool is_odd(const void *item, UNUSED void *ctx)
{
    return *(const uint64_t *)item % 2;
}

static bool has_odd_value(UNUSED creel_key key, const void *value, void *ctx)
{
    return is_odd(value, ctx);
}

static bool count_entry(UNUSED creel_key key, UNUSED const void *value, void *count)
{
    ++*(size_t *)count;
    return true;
}

/* Most calls have the same shape on every container. Each of these defines a whole_fn of the call's name. */
#define SIZE(call)                                                                                           \
    static void call(void *container, size_t size)                                                           \
    {                                                                                                        \
        check_size(creel.call(container), size);                                                             \
    }
#define PLAIN(call)                                                                                          \
    static void call(void *container, UNUSED size_t size)                                                    \
    {                                                                                                        \
        CHECK(creel.call(container) == CREEL_OK);                                                            \
    }
#define ON_HALF(call, type)                                                                                  \
    static void call(void *container, size_t size)                                                           \
    {                                                                                                        \
        CHECK(creel.call(container, (type)(size / 2)) == CREEL_OK);                                          \
    }
#define SNAPSHOT(call)                                                                                       \
    static void call(void *container, size_t size)                                                           \
    {                                                                                                        \
        creel_snapshot *snapshot;                                                                            \
        check_snapshot(creel.call(container, &snapshot), &snapshot, size);                                   \
    }
#define REMOVE_IF(call, match)                                                                               \
    static void call(void *container, size_t size)                                                           \
    {                                                                                                        \
        size_t removed;                                                                                      \
        check_half_removed(creel.call(container, match, NULL, &removed), &removed, size);                    \
    }
#define FOR_EACH(call)                                                                                       \
    static void call(void *container, size_t size)                                                           \
    {                                                                                                        \
        size_t count = 0;                                                                                    \
        CHECK(creel.call(container, count_entry, &count) == CREEL_OK && count == size);                      \
    }

/* clang-format off */
SIZE(queue_size) PLAIN(queue_clear) SNAPSHOT(queue_snapshot) REMOVE_IF(queue_remove_if, is_odd)
SIZE(list_size) PLAIN(list_clear) SNAPSHOT(list_snapshot) REMOVE_IF(list_remove_if, is_odd)
PLAIN(list_sort) PLAIN(list_reverse)
SIZE(deque_size) PLAIN(deque_clear) SNAPSHOT(deque_snapshot) ON_HALF(deque_rotate, ptrdiff_t)
SIZE(dict_size) PLAIN(dict_clear) SNAPSHOT(dict_snapshot) REMOVE_IF(dict_remove_if, has_odd_value)
SNAPSHOT(dict_drain) FOR_EACH(dict_for_each)
SIZE(counter_size) PLAIN(counter_clear) SNAPSHOT(counter_drain)
SIZE(cache_size) PLAIN(cache_clear) SNAPSHOT(cache_snapshot) REMOVE_IF(cache_remove_if, has_odd_value)
FOR_EACH(cache_for_each) ON_HALF(cache_resize, size_t) ON_HALF(cache_evict, size_t)

static void queue_resize(void *queue, size_t size)
/* clang-format on */
{
    CHECK(creel.queue_resize(queue, 2 * size) == CREEL_OK);
}

static void list_find(void *list, UNUSED size_t size)
{
    size_t index;
    CHECK(creel.list_find(list, &absent, &index) == CREEL_NOT_FOUND);
}

static void list_remove(void *list, UNUSED size_t size)
{
    CHECK(creel.list_remove(list, &absent) == CREEL_NOT_FOUND);
}

static void list_append_unique(void *list, UNUSED size_t size)
{
    CHECK(creel.list_append_unique(list, &absent) == CREEL_OK);
}

static void list_insert(void *list, size_t size)
{
    CHECK(creel.list_insert(list, (ptrdiff_t)size / 2, &absent) == CREEL_OK);
}

static void counter_total(void *counter, size_t size)
{
    CHECK(counter_calls.total(counter) >= size);
}

static void counter_most_common_10(void *counter, size_t size)
{
    creel_snapshot *snapshot;
    check_snapshot(creel.counter_most_common(counter, 10, &snapshot), &snapshot, smaller(size, 10));
}

static void counter_most_common_all(void *counter, size_t size)
{
    creel_snapshot *snapshot;
    check_snapshot(creel.counter_most_common(counter, size, &snapshot), &snapshot, size);
}

static creel_cache_stats stats_of(void *cache)
{
    creel_cache_stats stats;
    CHECK(creel.cache_get_stats_sized(cache, &stats, sizeof stats) == CREEL_OK);
    return stats;
}

static void cache_get_stats(void *cache, size_t size)
{
    CHECK(stats_of(cache).size == size);
}

static void cache_get_stats_after_expiry(void *cache, UNUSED size_t size)
{
    pass_the_ttl();
    CHECK(stats_of(cache).expirations > 0);
}

static void cache_expire(void *cache, size_t size)
{
    size_t removed;
    pass_the_ttl();
    CHECK(creel.cache_expire(cache, &removed) == CREEL_OK && removed <= size);
}

static whole_fn find(enum kind kind, const char *name)
{
    /* clang-format off */
#define OLD(call) {#call, call}
#define NEW(call) {#call, creel.call ? (call) : NULL}
    const struct { const char *name; whole_fn run; } calls[] = {
        OLD(queue_size), OLD(queue_clear), NEW(queue_snapshot), OLD(queue_remove_if), OLD(queue_resize),
        OLD(list_size), OLD(list_clear), OLD(list_snapshot), OLD(list_remove_if), OLD(list_sort),
        OLD(list_reverse), OLD(list_find), OLD(list_remove), OLD(list_append_unique), OLD(list_insert),
        OLD(deque_size), OLD(deque_clear), OLD(deque_snapshot), OLD(deque_rotate),
        OLD(dict_size), OLD(dict_clear), OLD(dict_snapshot), OLD(dict_drain), NEW(dict_for_each),
        NEW(dict_remove_if),
        OLD(counter_size), OLD(counter_clear), OLD(counter_drain), OLD(counter_total),
        OLD(counter_most_common_10), OLD(counter_most_common_all),
        OLD(cache_size), OLD(cache_clear), OLD(cache_snapshot), NEW(cache_remove_if), NEW(cache_for_each),
        OLD(cache_resize), OLD(cache_evict), OLD(cache_get_stats), OLD(cache_get_stats_after_expiry),
        NEW(cache_expire),
    };
    static const char *const types[] = {
        [FIFO] = "queue", [PRIORITY] = "queue", [LIST] = "list", [DEQUE] = "deque", [COUNTER] = "counter",
        [DICT] = "dict", [LRU_CACHE] = "cache", [ADAPTIVE_CACHE] = "cache",
    };
    /* clang-format on */
    char wanted[64];
    snprintf(wanted, sizeof wanted, "%s_%s", types[kind], name);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].name, wanted) == 0)
            return calls[i].run;
    fail("there is no call named %s", wanted);
}

static void discard(enum kind kind, void *sequence)
{
    uint64_t item;
    if (kind == LIST)
        creel.list_pop(sequence, -1, &item);
    else if (kind == DEQUE)
        creel.deque_pop_front(sequence, &item);
    else
        creel.queue_get(sequence, &item, CREEL_NOWAIT);
}

const struct whole_calls whole_calls = {find, discard};
