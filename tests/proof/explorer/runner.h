/* The scenarios by name, and one run of one of them. */
#ifndef PROOF_RUNNER_H
#define PROOF_RUNNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

/* In order of name, so that the order of linking does not matter. */
const scenario *runner_scenarios(size_t *count);

/* Has crashes and hangs reported like any other failure. `program` starts the command that replays one. */
void runner_prepare(const char *program);
/* Returns only if the schedule passes. */
void runner_run(const scenario *chosen, uint64_t seed, bool trace);

#endif
