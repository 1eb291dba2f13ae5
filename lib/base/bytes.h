/* Reading short byte strings a word at a time, never past their end. */
#ifndef CREEL_LIB_BASE_BYTES_H
#define CREEL_LIB_BASE_BYTES_H

#include "base/compiler.h"
#include "base/system.h"

#include <stdbool.h>
#include <string.h>

static CREEL_INLINE uint64_t creel_load64(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return CREEL_LITTLE_ENDIAN_64(word);
}

static CREEL_INLINE uint64_t creel_load32(const unsigned char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return CREEL_LITTLE_ENDIAN_32(word);
}

/* Up to 8 bytes as a little-endian number. The loads overlap, where a loop would mispredict. */
static CREEL_INLINE uint64_t creel_load_short(const unsigned char *bytes, size_t size)
{
    if (size >= 4)
        return creel_load32(bytes) | creel_load32(bytes + size - 4) << (8 * (size - 4));
    if (size == 0)
        return 0;
    return bytes[0] | (uint64_t)bytes[size / 2] << (8 * (size / 2)) |
           (uint64_t)bytes[size - 1] << (8 * (size - 1));
}

/* Writes the low `size` bytes of `word`, lowest first. */
static CREEL_INLINE void creel_store_low(unsigned char *bytes, uint64_t word, size_t size)
{
    word = CREEL_LITTLE_ENDIAN_64(word);
    memcpy(bytes, &word, size);
}

typedef struct creel_words {
    uint64_t low, high;
} creel_words;

enum { CREEL_PACKED_MAX = 16 };

/* A string of up to CREEL_PACKED_MAX bytes as two words. One of exactly that size fills them. A shorter one
 * is read in pieces that overlap, and its size takes the place of a byte that was read twice. So two strings
 * are equal if their words are, and both or neither have the full size. */
static CREEL_INLINE creel_words creel_pack(const unsigned char *bytes, size_t size)
{
    if (size == CREEL_PACKED_MAX)
        return (creel_words){creel_load64(bytes), creel_load64(bytes + 8)};
    if (size < 4)
        return (creel_words){creel_load_short(bytes, size), size};
    const size_t inner = size / 8 * 4;
    const unsigned char *last = bytes + size - 4;
    return (creel_words){creel_load32(bytes) | creel_load32(bytes + inner) << 32,
                         size | (creel_load32(last - inner) & 0xffffff00) | creel_load32(last) << 32};
}

static CREEL_INLINE size_t creel_packed_size(creel_words words, bool is_full)
{
    return is_full ? CREEL_PACKED_MAX : (uint8_t)words.high;
}

/* Writes the string back. `bytes` has room for `size` bytes, and for 8 at least. */
static CREEL_INLINE void creel_unpack(unsigned char *bytes, creel_words words, size_t size)
{
    if (size >= 8)
        creel_store_low(bytes + size - 8, words.high, 8);
    creel_store_low(bytes, words.low, 8);
    if (size >= 4)
        creel_store_low(bytes + size - 4, words.high >> 32, 4);
}

/* The space for a key that is handed to the user: a NUL follows it, and the next is aligned to 8. */
static CREEL_INLINE size_t creel_key_room(size_t size)
{
    return size / 8 * 8 + 8;
}

typedef uint64_t creel_block __attribute__((vector_size(16)));

static CREEL_INLINE void creel_block_compare(creel_block *difference, const unsigned char *a,
                                             const unsigned char *b, size_t offset)
{
    creel_block x, y;
    memcpy(&x, a + offset, sizeof x);
    memcpy(&y, b + offset, sizeof y);
    *difference |= x ^ y;
}

/* From 17 to 64 bytes, the usual sizes of long keys, no branch depends on the size. */
static CREEL_INLINE bool creel_bytes_equal(const unsigned char *a, const unsigned char *b, size_t size)
{
    if (size < 8)
        return creel_load_short(a, size) == creel_load_short(b, size);
    if (size <= 16)
        return creel_load64(a) == creel_load64(b) && creel_load64(a + size - 8) == creel_load64(b + size - 8);
    if (size > 64)
        return memcmp(a, b, size) == 0;
    const size_t last = size - 16;
    creel_block difference = {0, 0};
    creel_block_compare(&difference, a, b, 0);
    creel_block_compare(&difference, a, b, creel_min(16, last));
    creel_block_compare(&difference, a, b, creel_min(32, last));
    creel_block_compare(&difference, a, b, last);
    return (difference[0] | difference[1]) == 0;
}

#endif
