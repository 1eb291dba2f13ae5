/* Each schedule uses one of two strategies.
 *
 * A random walk leaves the running thread with a fixed chance at each step, which finds races that need many
 * switches close together. PCT (probabilistic concurrency testing) always runs the thread of highest priority
 * and demotes it at a few random steps, which finds races that need one thread to stall for a long time. */
#include "choice.h"

#include "explorer.h"

enum {
    MAX_DEMOTIONS = 4,
    /* PCT would starve the thread that a retry loop waits for, so a long schedule ends as a random walk. */
    PCT_STEP_LIMIT = 2000,
};

static uint64_t random_state;

static struct {
    bool by_priority;
    unsigned switch_odds;
    unsigned steps; /* only those with more than one thread to choose from */
    unsigned demotion_steps[MAX_DEMOTIONS];
    int priorities[MAX_ACTORS];
} strategy;

/* SplitMix64, which gives unrelated streams for consecutive seeds. */
uint64_t choice_bits(void)
{
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = random_state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

unsigned choose(unsigned count)
{
    return (unsigned)(((choice_bits() >> 32) * count) >> 32);
}

bool one_in(unsigned count)
{
    return choose(count) == 0;
}

void choice_begin(uint64_t seed)
{
    random_state = seed;
    strategy.by_priority = one_in(2);
    strategy.switch_odds = 2U << choose(4);
    strategy.steps = 0;

    /* A schedule's length is not known beforehand, so guess it; steps past its end demote nobody. */
    const unsigned length = 16U << choose(4);
    for (size_t i = 0; i < MAX_DEMOTIONS; i++)
        strategy.demotion_steps[i] = 1 + choose(length);
    for (size_t i = 0; i < MAX_ACTORS; i++)
        strategy.priorities[i] = (int)choose(1000);
}

static unsigned by_priority(unsigned runnable, unsigned current)
{
    for (size_t i = 0; i < MAX_DEMOTIONS; i++) {
        if (strategy.demotion_steps[i] == strategy.steps)
            strategy.priorities[current] = -(int)strategy.steps;
    }
    unsigned best = (unsigned)__builtin_ctz(runnable);
    for (unsigned i = best + 1; i < MAX_ACTORS; i++) {
        if ((runnable & (1U << i)) && strategy.priorities[i] > strategy.priorities[best])
            best = i;
    }
    return best;
}

static unsigned at_random(unsigned runnable, unsigned current)
{
    if ((runnable & (1U << current)) && !one_in(strategy.switch_odds))
        return current;
    unsigned others = runnable & ~(1U << current);
    for (unsigned skip = choose((unsigned)__builtin_popcount(others)); skip > 0; skip--)
        others &= others - 1;
    return (unsigned)__builtin_ctz(others);
}

unsigned choice_of_actor(unsigned runnable, unsigned current)
{
    if ((runnable & (runnable - 1)) == 0)
        return (unsigned)__builtin_ctz(runnable);
    strategy.steps++;
    if (strategy.by_priority && strategy.steps < PCT_STEP_LIMIT)
        return by_priority(runnable, current);
    return at_random(runnable, current);
}
