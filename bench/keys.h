/* Keys are made before the contenders' processes are forked, so that all of them see the same ones. */
#ifndef BENCH_KEYS_H
#define BENCH_KEYS_H

#include "contender.h"

struct keys {
    size_t count;
    struct fixed_key *fixed; /* for dicts and caches */
    creel_key *words;        /* for counters; they point into `fixed` or `text` */
    char *text;
};

static inline struct fixed_key key_with_id(uint64_t id)
{
    uint64_t scrambled = next_random(id);
    return (struct fixed_key){next_random(scrambled ^ (scrambled >> 32)), id};
}

/* A counter is given only the first 8 bytes, which a std::string holds without allocating. */
static inline creel_key key_for(enum kind kind, const struct fixed_key *key)
{
    return creel_bytes(key, kind == COUNTER ? sizeof key->scrambled : sizeof *key);
}

/* Draws `count` keys with ids from 1 to `distinct`. Zipf's exponent is 0.99. */
enum distribution { UNIFORM, ZIPF };
struct keys keys_draw(enum kind kind, enum distribution distribution, size_t distinct, size_t count);
/* The words, in lower case, in the first `max_size` bytes of a file, which may be compressed with gzip. */
struct keys keys_read_words(const char *path, size_t max_size);
void keys_free(struct keys *keys);

#endif
