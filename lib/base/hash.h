/* A keyed hash that is quick for short keys.
 *
 * A key becomes two words, and those go through multiply-shift (Dietzfelbinger, 1996): the upper half of a
 * sum of products with secret 128-bit factors. Keys chosen without the secret collide about as seldom as
 * random ones. A fixed mixer then breaks up the regular spacing that a linear function gives to regular keys.
 *
 * Unlike SipHash's, this secret might be learned from timing or from the order of a table. So a table that
 * finds its probes too long changes to creel_hash_strong; see store/table.h. */
#ifndef CREEL_LIB_BASE_HASH_H
#define CREEL_LIB_BASE_HASH_H

#include "base/bytes.h"
#include "base/siphash.h"

enum { CREEL_HASH_BLOCKS = 8 }; /* of 16 bytes; a key with more goes to SipHash */

/* Filled by creel_random_bytes. */
typedef struct creel_secret {
    creel_words factors[2];
    uint64_t size_factor, offset;
    creel_words block_offsets[CREEL_HASH_BLOCKS];
    creel_seed seed;
} creel_secret;

static CREEL_INLINE creel_words creel_multiply_wide(uint64_t a, uint64_t b)
{
#ifdef __SIZEOF_INT128__
    __extension__ const unsigned __int128 product = (unsigned __int128)a * b;
    return (creel_words){(uint64_t)product, (uint64_t)(product >> 64)};
#else
    const uint64_t a_low = (uint32_t)a, b_low = (uint32_t)b;
    const uint64_t first = (a >> 32) * b_low + (a_low * b_low >> 32);
    const uint64_t second = a_low * (b >> 32) + (uint32_t)first;
    return (creel_words){a * b, (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)};
#endif
}

/* The upper half of a 128-bit product. */
static CREEL_INLINE uint64_t creel_multiply_shift(creel_words factor, uint64_t word)
{
    return creel_multiply_wide(factor.low, word).high + factor.high * word;
}

/* `words` stands for a key of `size` bytes. */
static CREEL_INLINE uint64_t creel_hash_words(const creel_secret *secret, creel_words words, size_t size)
{
    const uint64_t sum = secret->offset + secret->size_factor * size +
                         creel_multiply_shift(secret->factors[0], words.low) +
                         creel_multiply_shift(secret->factors[1], words.high);
    const creel_words mixed = creel_multiply_wide(sum ^ sum >> 32, UINT64_C(0x9e3779b97f4a7c15));
    return mixed.low ^ mixed.high;
}

/* For more than CREEL_PACKED_MAX bytes. */
uint64_t creel_hash_long(const creel_secret *secret, const void *data, size_t size);

/* Any of its bits may be used. */
static CREEL_INLINE uint64_t creel_hash(const creel_secret *secret, const void *data, size_t size)
{
    if (size > CREEL_PACKED_MAX)
        return creel_hash_long(secret, data, size);
    return creel_hash_words(secret, creel_pack(data, size), size);
}

/* Its seed is independent of the rest of the secret, so learning the rest is no help here. Each salt gives
 * another function. */
static inline uint64_t creel_hash_strong(const creel_secret *secret, unsigned salt, const void *data,
                                         size_t size)
{
    creel_seed seed = secret->seed;
    seed.high ^= salt;
    return creel_siphash(&seed, data, size);
}

#endif
