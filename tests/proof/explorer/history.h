/* Tests an object against a sequential model. One file describes the calls and the model, and two programs
 * run it.
 *
 * The explorer checks linearizability: threads make a few random calls, and some order of those calls, in
 * which a call that returned before another began comes first, must give the same results on the model.
 * tests/proof/models makes hundreds of calls from one thread, and so reaches sizes that races do not. */
#ifndef PROOF_HISTORY_H
#define PROOF_HISTORY_H

#include "explorer.h"

enum { KEY_LIMIT = 256, MODEL_LIMIT = 8192 };

typedef struct {
    creel_status status;
    int64_t value; /* what came back, or a digest of it */
    size_t count;  /* how many items came back or were discarded */
} outcome;

typedef struct {
    unsigned kind; /* an index into the subject's operations */
    unsigned key;
    unsigned amount; /* 0 to 3 */
    int64_t value;   /* above 0, below ITEM_LIMIT, and different in each call */
    creel_timeout timeout;

    outcome seen;
    unsigned char victims[KEY_LIMIT]; /* the keys that a cache chose to evict */
    size_t victim_count;
    bool has_read_ticks; /* a cache's own clock */
    unsigned ticks;
    bool may_be_held_back; /* for an earlier waiter, and so may wait or fail though it could have gone on */
    unsigned invoked, returned; /* places in the history */
    int64_t earliest, latest;   /* the times between which it took effect */
} call;

typedef struct {
    const char *name;
    unsigned weight;
    bool waits;
} operation;

typedef struct {
    const operation *operations;
    unsigned operation_count;
    unsigned keys;       /* racing calls use keys below this */
    unsigned inspection; /* the operation that best shows the final state */
    outcome (*perform)(const call *request);
    /* Applies the call to a model, and says what it should have given. */
    outcome (*predict)(void *model, const call *request);
    void *model;
    size_t model_size;
} subject;

/* Gives `raced` in the explorer, and `alone` in a long run on one thread. */
unsigned history_scale(unsigned raced, unsigned alone);

/* The rest apply to this subject, whose object is new and whose model agrees with it. */
void history_begin(const subject *tested);
/* Has `require` called after each call that no other overlaps, to compare more than the call's result. */
void history_set_invariant(void (*require)(const void *model));
/* Has `check` called after each such call, and after a race. It asserts the object's own invariants. */
void history_set_checker(void (*check)(void));
/* Makes one call at once, to reach a starting state. */
void history_prepare(unsigned kind, unsigned key);
/* Makes `count` such calls, on consecutive keys that may or may not include those that will be raced. */
void history_fill(unsigned kind, unsigned count);
/* Has two or three threads make their calls, and joins them; or makes a long run of calls alone. */
void history_race(void);
/* Inspects the object, and fails unless the whole history has an order that the model agrees with. */
void history_check(void);
/* The call that this thread is making, for callbacks; NULL if none. */
call *history_current_call(void);

static inline outcome gave(creel_status status)
{
    return (outcome){.status = status};
}

static inline outcome gave_value(int64_t value)
{
    return (outcome){.value = value};
}

/* Folds one more value into a digest that depends on their order. */
static inline int64_t digest(int64_t so_far, int64_t value)
{
    return (int64_t)(((uint64_t)so_far + (uint64_t)value + 1) * UINT64_C(0x9e3779b97f4a7c15));
}

#endif
