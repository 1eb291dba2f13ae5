/* Keys come from fixed seeds, so every contender of a row is asked for the same ones. */
#ifndef BENCH_KEYS_H
#define BENCH_KEYS_H

#include "contender.h"

#define MAX_TEXT_KEY 44

/* The keys that a row asks for, in order. Fixed keys are made from their ids as they are needed. */
struct keys {
    size_t count;
    uint32_t *ids;     /* NULL for the words of a file */
    struct key *texts; /* NULL for fixed keys */
};

union key_space {
    struct fixed_key fixed;
    char text[MAX_TEXT_KEY];
};

static inline struct fixed_key fixed_key_for(uint64_t id)
{
    uint64_t scrambled = next_random(id);
    return (struct fixed_key){scrambled ^ (scrambled >> 32), id};
}

/* A COUNTER is given only 8 bytes, which a std::string holds without allocating. So is a TREE. */
static inline size_t fixed_key_size(enum kind kind)
{
    return kind == COUNTER || kind == TREE ? sizeof(uint64_t) : sizeof(struct fixed_key);
}

struct key key_for(enum kind kind, uint64_t id, union key_space *space);

/* Draws `count` keys with ids from 1 to `distinct`. Zipf's exponent is 0.99. */
enum distribution { UNIFORM, ZIPF };
struct keys keys_draw(enum kind kind, enum distribution distribution, size_t distinct, size_t count);
/* The words, in lower case, in the first `max_size` bytes of a file, which may be compressed with gzip. */
struct keys keys_read_words(const char *path, size_t max_size);

#endif
