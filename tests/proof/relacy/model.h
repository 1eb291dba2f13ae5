/* Runs the library's own C code under Relacy, which simulates the C11 memory model, stale reads included.
 *
 * shim/stdatomic.h turns each atomic operation into a call here. Each call names its place in the source, so
 * the same program can also weaken one ordering at a time, and require that some case then fails. */
#ifndef PROOF_RELACY_MODEL_H
#define PROOF_RELACY_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MODEL_THREADS = 3, MODEL_PLAIN_VARIABLES = 4 };
enum model_order { MODEL_RELAXED, MODEL_ACQUIRE, MODEL_RELEASE, MODEL_ACQ_REL, MODEL_SEQ_CST };
enum model_operation {
    MODEL_LOAD,
    MODEL_STORE,
    MODEL_EXCHANGE,
    MODEL_ADD,
    MODEL_OR,
    MODEL_REPLACE,
    MODEL_FENCE
};

struct model_site {
    const char *file;
    int line;
    enum model_operation operation;
    enum model_order order;
};

/* The atomic is known only by its address, and starts each execution at 0. Returns what it held.
 * MODEL_REPLACE stores only if that is `expected`. */
uint64_t model_atomic(struct model_site site, const volatile void *address, uint64_t value,
                      uint64_t expected);

/* Variables that start at 0 and are not atomic: accesses to one that are not ordered fail the case. */
int model_read(unsigned variable);
void model_write(unsigned variable, int value);

void model_require(bool condition);
/* For each turn of a loop that waits for another thread. */
void model_yield(void);

struct model_case {
    const char *name; /* NULL ends the list */
    void (*begin)(void);
    void (*run)(unsigned thread);
};
extern const struct model_case model_cases[];

#ifdef __cplusplus
}
#endif
#endif
