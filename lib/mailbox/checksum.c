/* Yann Collet's XXH64, written from its specification. */
#include "mailbox/checksum.h"

#include "base/bytes.h"

#if CREEL_HAS_MAILBOX_FILES

#define XXH_PRIME1 UINT64_C(0x9E3779B185EBCA87)
#define XXH_PRIME2 UINT64_C(0xC2B2AE3D27D4EB4F)
#define XXH_PRIME3 UINT64_C(0x165667B19E3779F9)
#define XXH_PRIME4 UINT64_C(0x85EBCA77C2B2AE63)
#define XXH_PRIME5 UINT64_C(0x27D4EB2F165667C5)

enum { XXH_STRIPE = 32 };

static CREEL_INLINE uint64_t xxh_rotate(uint64_t word, unsigned bits)
{
    return word << bits | word >> (64 - bits);
}

static CREEL_INLINE uint64_t xxh_round(uint64_t accumulator, uint64_t input)
{
    return xxh_rotate(accumulator + input * XXH_PRIME2, 31) * XXH_PRIME1;
}

static CREEL_INLINE uint64_t xxh_merge(uint64_t hash, uint64_t accumulator)
{
    return (hash ^ xxh_round(0, accumulator)) * XXH_PRIME1 + XXH_PRIME4;
}

static CREEL_INLINE uint64_t xxh_stripes(const unsigned char *bytes, size_t count)
{
    uint64_t a = XXH_PRIME1 + XXH_PRIME2, b = XXH_PRIME2, c = 0, d = 0 - XXH_PRIME1;
    for (; count > 0; count--, bytes += XXH_STRIPE) {
        a = xxh_round(a, creel_load64(bytes));
        b = xxh_round(b, creel_load64(bytes + 8));
        c = xxh_round(c, creel_load64(bytes + 16));
        d = xxh_round(d, creel_load64(bytes + 24));
    }
    const uint64_t hash = xxh_rotate(a, 1) + xxh_rotate(b, 7) + xxh_rotate(c, 12) + xxh_rotate(d, 18);
    return xxh_merge(xxh_merge(xxh_merge(xxh_merge(hash, a), b), c), d);
}

uint64_t creel_xxh64(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    uint64_t hash = size + (size >= XXH_STRIPE ? xxh_stripes(bytes, size / XXH_STRIPE) : XXH_PRIME5);

    size_t at = size - size % XXH_STRIPE;
    for (; size - at >= 8; at += 8)
        hash = xxh_rotate(hash ^ xxh_round(0, creel_load64(bytes + at)), 27) * XXH_PRIME1 + XXH_PRIME4;
    if (size - at >= 4) {
        hash = xxh_rotate(hash ^ creel_load32(bytes + at) * XXH_PRIME1, 23) * XXH_PRIME2 + XXH_PRIME3;
        at += 4;
    }
    for (; at < size; at++)
        hash = xxh_rotate(hash ^ bytes[at] * XXH_PRIME5, 11) * XXH_PRIME1;

    hash = (hash ^ hash >> 33) * XXH_PRIME2;
    hash = (hash ^ hash >> 29) * XXH_PRIME3;
    return hash ^ hash >> 32;
}

#endif
