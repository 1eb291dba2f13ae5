#include "model.h"

#include <cstdio>
#include <cstring>
#include <iostream>
#include <optional>

// Last, because it redefines new and delete.
#include <relacy/relacy.hpp>

namespace
{

constexpr unsigned EXECUTIONS = 20000, MOST_ATOMICS = 64, MOST_SITES = 64;

// Relacy takes over operator new during an execution, so nothing here allocates.
const model_case *running;
model_site sites[MOST_SITES]; // the library's orderings that have run
unsigned site_count;
const model_site *weakened;

struct execution;
execution *current;

struct execution : rl::test_suite<execution, MODEL_THREADS> {
    const volatile void *addresses[MOST_ATOMICS] = {};
    std::optional<rl::generic_atomic<uint64_t, true>> atomics[MOST_ATOMICS];
    rl::var<int> plain[MODEL_PLAIN_VARIABLES];

    void before()
    {
        current = this;
        for (auto &variable : plain)
            variable($) = 0;
        running->begin();
    }

    static void thread(unsigned index)
    {
        running->run(index);
    }

    auto &atomic_at(const volatile void *address)
    {
        unsigned i = 0;
        while (addresses[i] && addresses[i] != address)
            RL_ASSERT(++i < MOST_ATOMICS);
        addresses[i] = address;
        return atomics[i] ? *atomics[i] : atomics[i].emplace();
    }
};

bool is_same_site(const model_site &a, const model_site &b)
{
    return a.line == b.line && a.operation == b.operation &&
           strcmp(strrchr(a.file, '/'), strrchr(b.file, '/')) == 0;
}

// Weakening is by one step, so that a failure shows that nothing less would do.
rl::memory_order order_for(const model_site &site)
{
    const rl::memory_order orders[] = {rl::mo_relaxed, rl::mo_acquire, rl::mo_release, rl::mo_acq_rel,
                                       rl::mo_seq_cst};
    if (site.order == MODEL_RELAXED || strstr(site.file, "/relacy/"))
        return orders[site.order];
    unsigned i = 0;
    while (i < site_count && !is_same_site(sites[i], site))
        RL_ASSERT(++i < MOST_SITES);
    if (i == site_count)
        sites[site_count++] = site;
    if (&sites[i] != weakened)
        return orders[site.order];
    return site.order == MODEL_SEQ_CST && site.operation == MODEL_FENCE ? rl::mo_acq_rel : rl::mo_relaxed;
}

// Only a failure that is not wanted prints its history.
bool passes(const model_case &tried)
{
    std::ostream nowhere(nullptr);
    rl::test_params settings;
    settings.iteration_count = EXECUTIONS;
    settings.output_stream = &nowhere;
    settings.progress_stream = &nowhere;
    running = &tried;
    if (rl::simulate<execution>(settings))
        return true;
    rl::test_params again;
    again.iteration_count = EXECUTIONS;
    again.progress_stream = &nowhere;
    return !weakened && rl::simulate<execution>(again);
}

} // namespace

uint64_t model_atomic(model_site site, const volatile void *address, uint64_t value, uint64_t expected)
{
    const rl::debug_info place("", site.file, static_cast<unsigned>(site.line));
    const rl::memory_order order = order_for(site);
    if (site.operation == MODEL_FENCE) {
        if (order != rl::mo_relaxed)
            rl::atomic_thread_fence(order, place);
        return 0;
    }
    auto &atomic = current->atomic_at(address);
    switch (site.operation) {
    case MODEL_LOAD:
        return atomic.load(order, place);
    case MODEL_STORE:
        atomic.store(value, order, place);
        return 0;
    case MODEL_EXCHANGE:
        return atomic.exchange(value, order, place);
    case MODEL_ADD:
        return atomic.fetch_add(value, order, place);
    case MODEL_OR:
        return atomic.fetch_or(value, order, place);
    default:
        atomic.compare_exchange_strong(expected, value, order, place, rl::mo_relaxed, place);
        return expected;
    }
}

int model_read(unsigned variable)
{
    return current->plain[variable]($);
}

void model_write(unsigned variable, int value)
{
    current->plain[variable]($) = value;
}

void model_require(bool condition)
{
    RL_ASSERT(condition);
}

void model_yield()
{
    rl::yield(1, $);
}

int main()
{
    // Each case must run some new ordering, and must need every one that it is the first to run.
    unsigned first = 0, failures = 0;
    for (const model_case *tried = model_cases; tried->name; tried++) {
        weakened = nullptr;
        if (!passes(*tried)) {
            printf("FAIL: %s\n", tried->name);
            return 1;
        }
        printf("%s: %u executions passed\n", tried->name, EXECUTIONS);
        failures += first == site_count;
        for (const unsigned end = site_count; first < end; first++) {
            weakened = &sites[first];
            const bool is_caught = !passes(*tried);
            printf("  %s:%d weakened: %s\n", strrchr(weakened->file, '/') + 1, weakened->line,
                   is_caught ? "caught" : "NOT CAUGHT");
            failures += !is_caught;
        }
    }
    return failures > 0;
}
