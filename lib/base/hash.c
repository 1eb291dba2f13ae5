#include "base/hash.h"

enum { HASH_BLOCK_BYTES = 16, HASH_ROUND_BLOCKS = 4 };

/* One step of NH (Black and others, 1999), which is universal among keys of one size. A block that would pass
 * the key's end moves back to end there, so that keys of mixed sizes take the same branches. */
static CREEL_INLINE void absorb_block(creel_words *sum, const creel_secret *secret,
                                      const unsigned char *bytes, size_t size, size_t index)
{
    const unsigned char *block = bytes + creel_min(index * HASH_BLOCK_BYTES, size - HASH_BLOCK_BYTES);
    const creel_words offset = secret->block_offsets[index];
    const creel_words product =
        creel_multiply_wide(creel_load64(block) + offset.low, creel_load64(block + 8) + offset.high);
    sum->low += product.low;
    sum->high += product.high + (sum->low < product.low);
}

static CREEL_INLINE void absorb_round(creel_words *sum, const creel_secret *secret,
                                      const unsigned char *bytes, size_t size, size_t first)
{
    absorb_block(sum, secret, bytes, size, first);
    absorb_block(sum, secret, bytes, size, first + 1);
    absorb_block(sum, secret, bytes, size, first + 2);
    absorb_block(sum, secret, bytes, size, first + 3);
}

uint64_t creel_hash_long(const creel_secret *secret, const void *data, size_t size)
{
    if (size > (size_t)CREEL_HASH_BLOCKS * HASH_BLOCK_BYTES)
        return creel_hash_strong(secret, 0, data, size);
    creel_words sum = {0, 0};
    absorb_round(&sum, secret, data, size, 0);
    if (size > (size_t)HASH_ROUND_BLOCKS * HASH_BLOCK_BYTES)
        absorb_round(&sum, secret, data, size, HASH_ROUND_BLOCKS);
    return creel_hash_words(secret, sum, size);
}
