/* A way to pass messages of one size between processes. */
#ifndef BENCH_MAILBOX_CHANNEL_H
#define BENCH_MAILBOX_CHANNEL_H

#include "../support.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One exists at a time. The parent creates and destroys it, and each child attaches to it. */
typedef struct channel {
    const char *name;
    void (*create)(size_t size, size_t depth); /* NULL if it was not built */
    void (*attach)(void);
    void (*send)(const void *message, size_t size);
    void (*receive)(void *message, size_t size);
    void (*destroy)(void);
} channel;

extern const channel mailbox_channel, pipe_channel, boost_channel;

/* Where the mailbox's file is. */
const char *mailbox_path(void);

#ifdef __cplusplus
}
#endif
#endif
