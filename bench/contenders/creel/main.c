/* creel's contenders. With an argument, they use the shared library of that name instead. */
#include "calls.h"

#include <dlfcn.h>

#define AS_LINKED(name) .name = &creel_##name,
struct library creel = {EACH_SYMBOL(AS_LINKED) EACH_NEW_SYMBOL(AS_LINKED)};

static void look_up(void *library, const char *name, void *pointer, bool is_required)
{
    void *address = dlsym(library, name);
    if (!address && is_required)
        fail("the yardstick has no %s", name);
    memcpy(pointer, &address, sizeof address);
}

static void load_yardstick(const char *path)
{
    /* With RTLD_DEEPBIND, its references to its own symbols do not reach the linked library's. */
    void *library = dlopen(path, RTLD_NOW | RTLD_DEEPBIND);
    if (!library)
        fail("cannot load the yardstick: %s", dlerror());
#define REQUIRE(name) look_up(library, "creel_" #name, &creel.name, true);
#define REQUEST(name) look_up(library, "creel_" #name, &creel.name, false);
    EACH_SYMBOL(REQUIRE)
    EACH_NEW_SYMBOL(REQUEST)
}

/* clang-format off */
#define SEQUENCE(kind, setting, calls) {"creel", kind, setting, .sequence = &(calls), .whole = &whole_calls}
#define KEYED(name, kind, setting, calls) {name, kind, setting, .keyed = &(calls), .whole = &whole_calls}
#define CACHES(name, features) \
    KEYED(name, LRU_CACHE, features, cache_calls), KEYED(name, ADAPTIVE_CACHE, ADAPTIVE | (features), cache_calls)
/* clang-format on */

static const struct contender contenders[] = {
    SEQUENCE(FIFO, CREEL_FIFO, queue_calls),
    SEQUENCE(LIFO, CREEL_LIFO, queue_calls),
    SEQUENCE(PRIORITY, CREEL_PRIORITY, priority_calls),
    SEQUENCE(LIST, 0, list_calls),
    SEQUENCE(DEQUE, 0, deque_calls),
    SEQUENCE(LAZY, 0, lazy_calls),
    KEYED("creel", COUNTER, 0, counter_calls),
    {"creel", DICT, .keyed = &dict_calls, .whole = &whole_calls, .sum_many = dict_sum_many},
    KEYED("creel", TEXT_DICT, 0, dict_calls),
    {"creel", TREE, CREEL_BY_UINT64, .keyed = &tree_calls, .sum_range = tree_sum_range},
    {"creel", TEXT_TREE, CREEL_BY_BYTES, .keyed = &tree_calls},
    CACHES("creel", 0),
    CACHES("creel+ttl", TTL),
    CACHES("creel+idle", IDLE),
    CACHES("creel+weights", WEIGHTS),
    CACHES("creel+clock", TEST_CLOCK),
    {"creel", POOL, .pool = &pool_calls},
    {"creel", LOOP, .loop = &loop_calls},
    {"creel", TIMERS, .timers = &timer_calls},
    {0},
};

int main(int argc, char **argv)
{
    if (argc > 1)
        load_yardstick(argv[1]);
    return serve(contenders, creel.version());
}
