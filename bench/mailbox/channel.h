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
    /* Only for one that stores its messages. A batch's lie one after another. */
    void (*send_batch)(const void *messages, size_t size, size_t count);
    size_t (*count_stored)(void);
} channel;

enum { LARGEST_BATCH = 64 };

extern const channel mailbox_channel, pipe_channel, boost_channel, sqlite_channel;
/* The mailbox of another build of libcreel.so, such as an earlier release. */
const channel *load_baseline(const char *name);

/* Where the channel's file is, if it has one. */
const char *channel_path(void);
void use_folder(const char *folder);

#ifdef __cplusplus
}
#endif
#endif
