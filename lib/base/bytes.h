/* Reading short byte strings a word at a time, never past their end. */
#ifndef CREEL_LIB_BASE_BYTES_H
#define CREEL_LIB_BASE_BYTES_H

#include "base/compiler.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

static CREEL_INLINE uint64_t creel_load64(const unsigned char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

static CREEL_INLINE uint64_t creel_load32(const unsigned char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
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

static CREEL_INLINE bool creel_bytes_equal(const unsigned char *a, const unsigned char *b, size_t size)
{
    if (size < 8)
        return creel_load_short(a, size) == creel_load_short(b, size);
    if (size <= 16)
        return creel_load64(a) == creel_load64(b) && creel_load64(a + size - 8) == creel_load64(b + size - 8);
    return memcmp(a, b, size) == 0;
}

#endif
