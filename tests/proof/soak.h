/* The soak: many threads make mixed calls on shared objects while they are signalled and cancelled. */
#ifndef TESTS_SOAK_H
#define TESTS_SOAK_H

#include <creel.h>
#include <pthread.h>
#include <stdatomic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define EXPECT(condition) ((condition) ? (void)0 : soak_fail(__FILE__, __LINE__, #condition))
#define EXPECT_OK(call) EXPECT((call) == CREEL_OK)
_Noreturn void soak_fail(const char *file, int line, const char *condition);

/* Relaxed, so that the accounts give the library no ordering that it lacks. */
typedef _Atomic uint64_t tally;
uint64_t tally_add(tally *sum, uint64_t amount);
uint64_t tally_read(tally *sum);

/* Every item is a token, which must be retired exactly once. */
typedef struct token token;
extern const creel_type token_type;
token *token_new(int64_t value);
int64_t token_value(const token *item);
int64_t token_retire(token *item);

typedef struct worker {
    pthread_t thread;
    uint64_t seed;
    creel_timeout timeout; /* for the current step: none, brief or endless */
    int64_t deadline;      /* the earliest at which it may run out */
} worker;
size_t choose(worker *self, size_t bound);
/* True for OK. Requires any other status to be CLOSED after the stop, or `ran_out` after the deadline. */
bool served(const worker *self, creel_status status, creel_status ran_out);

/* A group of objects. `stop`, if any, ends every wait on them; `audit` checks and destroys them. */
typedef struct area {
    void (*open)(void);
    void (*step)(worker *self);
    void (*stop)(void);
    void (*audit)(void);
} area;

/* Adds an area to the soak. The arguments after its name are the fields of `area`. */
#define AREA(name, ...)                                                                                      \
    __attribute__((constructor)) static void name##_register(void)                                           \
    {                                                                                                        \
        static const area name = {__VA_ARGS__};                                                              \
        soak_register(&name);                                                                                \
    }
void soak_register(const area *added);

#endif
