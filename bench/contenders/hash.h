/* The hash that the peers' maps are given: one multiplication for each 16 bytes, as the fastest hashes in
 * common use have. Unlike creel's it has no secret, so chosen keys could make those maps slow. */
#ifndef BENCH_HASH_H
#define BENCH_HASH_H

#include "support.h"

static inline uint64_t hash_words(uint64_t first, uint64_t second)
{
    __uint128_t product = first ^ UINT64_C(0x9e3779b97f4a7c15);
    product *= second ^ UINT64_C(0xc2b2ae3d27d4eb4f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t load_word(const unsigned char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* The last two words overlap where the size is not a multiple of theirs. */
static inline uint64_t hash_bytes(const void *data, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)data;
    const unsigned char *end = bytes + size;
    uint64_t state = (uint64_t)size << 56;
    if (size >= 8) {
        for (; end - bytes > 16; bytes += 16)
            state = hash_words(load_word(bytes, 8), load_word(bytes + 8, 8) ^ state);
        return hash_words(load_word(end - smaller(size, 16), 8), load_word(end - 8, 8) ^ state);
    }
    if (size >= 4)
        return hash_words(load_word(bytes, 4), load_word(end - 4, 4) ^ state);
    return size ? hash_words((uint64_t)bytes[0] << 8 | bytes[size / 2], end[-1] ^ state) : 0;
}

#endif
