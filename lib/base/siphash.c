#include "base/siphash.h"

#include "base/bytes.h"

static CREEL_INLINE uint64_t rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static CREEL_INLINE void mix(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

static CREEL_INLINE void absorb(uint64_t v[4], uint64_t word)
{
    v[3] ^= word;
    mix(v);
    v[0] ^= word;
}

uint64_t creel_siphash(const creel_seed *seed, const void *data, size_t size)
{
    uint64_t v[4] = {seed->low ^ 0x736f6d6570736575, seed->high ^ 0x646f72616e646f6d,
                     seed->low ^ 0x6c7967656e657261, seed->high ^ 0x7465646279746573};
    const unsigned char *bytes = data;
    size_t left = size;
    for (; left >= 8; left -= 8, bytes += 8)
        absorb(v, creel_load64(bytes));
    absorb(v, creel_load_short(bytes, left) | (uint64_t)size << 56);
    v[2] ^= 0xff;
    mix(v);
    mix(v);
    mix(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}
