/* Statuses, timeouts, item types, boxes and snapshots. See creel_common(3), and creel(7) for the rules. */
#ifndef CREEL_COMMON_H
#define CREEL_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define CREEL_VERSION "1.2.0"
#define CREEL_VERSION_MAJOR 1
#define CREEL_VERSION_MINOR 2
#define CREEL_VERSION_PATCH 0

/* What stands between the two brackets is exported, with C linkage. */
/* clang-format off */
#ifdef __cplusplus
#define CREEL_BEGIN_DECLS _Pragma("GCC visibility push(default)") extern "C" {
#define CREEL_END_DECLS } _Pragma("GCC visibility pop")
#else
#define CREEL_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define CREEL_END_DECLS _Pragma("GCC visibility pop")
#endif
/* clang-format on */

#define CREEL_MUST_CHECK __attribute__((warn_unused_result))

CREEL_BEGIN_DECLS

/* A call that fails changes nothing, and the caller keeps what it passed. */
typedef enum creel_status {
    CREEL_OK = 0,
    CREEL_EMPTY,   /* nothing to take, at once or within the timeout */
    CREEL_FULL,    /* no room, at once or within the timeout */
    CREEL_TIMEOUT, /* any other wait ran out */
    CREEL_CLOSED,
    CREEL_NOT_FOUND,
    CREEL_EXISTS,
    CREEL_RANGE,   /* an index, count or sum is out of bounds */
    CREEL_TOO_BIG, /* a key, item, batch or weight is past its limit */
    CREEL_NO_MEMORY,
    CREEL_INVALID,  /* an argument that can never work */
    CREEL_DEADLOCK, /* the call would wait for its own thread */
    CREEL_NOT_OWNER,
    CREEL_SYSTEM,      /* errno holds the cause */
    CREEL_FAILED,      /* for loaders and tasks to return */
    CREEL_CANCELLED,   /* the thread's stop event is set, or the task was cancelled */
    CREEL_DAMAGED,     /* stored data contradicts itself, or is not creel's */
    CREEL_UNSUPPORTED, /* this back end or release cannot do that */
    CREEL_UNCONFIRMED  /* a message may or may not have been accepted */
} creel_status;

const char *creel_strerror(creel_status status);
const char *creel_version(void);

#define CREEL_MILLISECOND INT64_C(1000000)
#define CREEL_SECOND INT64_C(1000000000)

/* CLOCK_MONOTONIC, in nanoseconds. */
int64_t creel_now(void);

/* A span from the start of the call, or an instant on creel_now's clock. Zero or less does not wait. */
typedef struct creel_timeout {
    int64_t ns;
    bool absolute;
} creel_timeout;

static inline creel_timeout creel_ns(int64_t ns)
{
    const creel_timeout timeout = {ns, false};
    return timeout;
}

static inline creel_timeout creel_ms(int64_t ms)
{
    if (ms > INT64_MAX / CREEL_MILLISECOND)
        return creel_ns(INT64_MAX);
    if (ms < INT64_MIN / CREEL_MILLISECOND)
        return creel_ns(INT64_MIN);
    return creel_ns(ms * CREEL_MILLISECOND);
}

static inline creel_timeout creel_until(int64_t when)
{
    const creel_timeout timeout = {when, true};
    return timeout;
}

#define CREEL_NOWAIT creel_ns(0)
#define CREEL_FOREVER creel_until(INT64_MAX)

#define CREEL_ITEM_MAX 4096 /* larger values go in a box */
#define CREEL_KEY_MAX (1 << 24)

/* Any bytes. Containers copy keys in, and a key that they hand back is followed by a NUL. */
typedef struct creel_key {
    const void *data;
    size_t size;
} creel_key;

static inline creel_key creel_bytes(const void *data, size_t size)
{
    const creel_key key = {data, size};
    return key;
}

/* The text without its NUL. NULL makes a key that every call refuses. */
static inline creel_key creel_str(const char *text)
{
    return creel_bytes(text, text ? strlen(text) : 1);
}

/* Describes a container's items. Only `size` is required. Copied at create. */
typedef struct creel_type {
    size_t size;
    bool (*copy)(void *item, void *ctx); /* makes a bitwise copy an owner too; false: no memory */
    void (*drop)(void *item, void *ctx);
    int (*compare)(const void *a, const void *b, void *ctx); /* NULL: equal bytes, and no order */
    int (*print)(FILE *out, const void *item, void *ctx);    /* negative on failure; NULL: hex */
    void *ctx;
    void *reserved[2]; /* zero */
} creel_type;

extern const creel_type creel_type_int;
extern const creel_type creel_type_int64;
extern const creel_type creel_type_double;
extern const creel_type creel_type_pointer; /* void *, not owned */
extern const creel_type creel_type_string;  /* char * from malloc, owned */
extern const creel_type creel_type_box;     /* void * from creel_box_new, shared */

/* A zeroed, reference-counted block, or NULL. The last release calls `finalize`, if any, and frees it. */
CREEL_MUST_CHECK void *creel_box_new(size_t size, void (*finalize)(void *box));
void *creel_box_retain(void *box);
void creel_box_release(void *box);
size_t creel_box_size(const void *box);

/* A private copy of a container at one instant. It outlives the container. */
typedef struct creel_snapshot {
    size_t count;
    const creel_key *keys; /* NULL for a list or deque */
    const void *values;    /* an array of `count` items */
} creel_snapshot;

/* Prints [1, 2] or {"a": 1}, escaped. */
creel_status creel_snapshot_print(const creel_snapshot *snapshot, FILE *out);
void creel_snapshot_destroy(creel_snapshot *snapshot);

/* Runs under the container's lock. `current` is NULL for a missing key; `next` starts zeroed, and
 * CREEL_STORE moves it in. */
typedef enum creel_action { CREEL_KEEP, CREEL_STORE, CREEL_REMOVE } creel_action;
typedef creel_action (*creel_update_fn)(const void *current, void *next, void *ctx);
typedef bool (*creel_predicate_fn)(const void *item, void *ctx);
typedef bool (*creel_entry_fn)(creel_key key, const void *value, void *ctx);

CREEL_END_DECLS

#endif
