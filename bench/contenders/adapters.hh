// Turns C++ classes into the tables of calls in contender.h.
#ifndef BENCH_ADAPTERS_HH
#define BENCH_ADAPTERS_HH

#include "contender.h"

constexpr contender bare_entry(const char *name, kind what, int setting, const char *setting_name) noexcept
{
    contender made{};
    made.name = name;
    made.kind = what;
    made.setting = setting;
    made.setting_name = setting_name;
    return made;
}

constexpr contender entry(const char *name, kind what, const sequence_calls &calls, int setting = 0,
                          const char *setting_name = nullptr) noexcept
{
    contender made = bare_entry(name, what, setting, setting_name);
    made.sequence = &calls;
    return made;
}

constexpr contender entry(const char *name, kind what, const keyed_calls &calls, int setting = 0,
                          const char *setting_name = nullptr) noexcept
{
    contender made = bare_entry(name, what, setting, setting_name);
    made.keyed = &calls;
    return made;
}

constexpr contender entry(const char *name, const pool_calls &calls, int setting = 0,
                          const char *setting_name = nullptr) noexcept
{
    contender made = bare_entry(name, POOL, setting, setting_name);
    made.pool = &calls;
    return made;
}

constexpr contender entry(const char *name, const loop_calls &calls, int setting,
                          const char *setting_name) noexcept
{
    contender made = bare_entry(name, LOOP, setting, setting_name);
    made.loop = &calls;
    return made;
}

// For a queue with no batch calls of its own.
template <class Queue>
constexpr sequence_calls queue_calls = {
    [](size_t capacity, int) -> void * { return new Queue(capacity); },
    nullptr,
    [](void *queue, uint64_t item) { static_cast<Queue *>(queue)->put(item); },
    [](void *queue) { return static_cast<Queue *>(queue)->get(); },
    [](void *queue, const uint64_t *items, size_t count) {
        for (size_t i = 0; i < count; i++)
            static_cast<Queue *>(queue)->put(items[i]);
    },
    [](void *queue, uint64_t *items, size_t max) {
        size_t count = 0;
        items[count++] = static_cast<Queue *>(queue)->get();
        while (count < max && static_cast<Queue *>(queue)->try_get(items[count]))
            count++;
        return count;
    },
};

// An entry of a priority queue. The C++ ones give out their greatest entry first.
struct ranked {
    uint64_t priority, item;

    bool operator<(const ranked &other) const
    {
        return priority > other.priority;
    }
};

template <class Queue>
constexpr sequence_calls priority_calls = {
    [](size_t, int) -> void * { return new Queue; },
    nullptr,
    [](void *queue, uint64_t item) {
        static_cast<Queue *>(queue)->push({item, item});
    },
    [](void *queue) {
        ranked first{};
        CHECK(static_cast<Queue *>(queue)->try_pop(first));
        return first.item;
    },
    nullptr,
    nullptr,
};

template <class Map>
constexpr keyed_calls map_calls = {
    [](size_t size, int setting) -> void * { return new Map(size, setting); },
    [](void *map, key name, uint64_t value) { static_cast<Map *>(map)->put(name, value); },
    [](void *map, key name, uint64_t *value) { return static_cast<Map *>(map)->get(name, *value); },
    [](void *map, key name) { return static_cast<Map *>(map)->remove(name); },
    [](void *map) -> uint64_t { return static_cast<Map *>(map)->total(); },
};

template <class Pool>
constexpr pool_calls executor_calls = {
    [](size_t workers, int setting) -> void * { return new Pool(workers, setting); },
    [](void *pool, uint64_t item) { static_cast<Pool *>(pool)->submit(item); },
    [](void *pool, size_t slot, uint64_t item) { static_cast<Pool *>(pool)->start(slot, item); },
    [](void *pool, size_t slot) { return static_cast<Pool *>(pool)->finish(slot); },
};

#endif
