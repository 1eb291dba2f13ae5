/* The marks of one group of a table's slots, and searching them all at once: with SSE2, with NEON, or a word
 * at a time. Defining CREEL_PORTABLE_GROUPS chooses the last on any machine. */
#ifndef CREEL_LIB_STORE_MARKS_H
#define CREEL_LIB_STORE_MARKS_H

#include "base/bytes.h"

enum { CREEL_GROUP_SLOTS = 14 };

typedef struct creel_marks {
    uint8_t marks[CREEL_GROUP_SLOTS]; /* a byte of each entry's hash, or 0 for a free slot */
    uint16_t overflows;               /* counts the entries that found the group full and went on */
    _Atomic uint32_t version;         /* starts at 0, and is for the table's owner: see keyed/unlocked.h */
} creel_marks;

/* A set of a group's slots. Slot i is bit i * CREEL_LANE_BITS. */
typedef uint64_t creel_lanes;

#if defined(__SSE2__) && !defined(CREEL_PORTABLE_GROUPS)

#include <emmintrin.h>

#define CREEL_GROUP_SEARCH "SSE2"
#define CREEL_LANE_BITS 1
#define CREEL_ALL_LANES UINT64_C(0x3fff)

static CREEL_INLINE creel_lanes creel_marks_match(const creel_marks *group, uint8_t mark)
{
    const __m128i marks = _mm_loadu_si128((const void *)group);
    const __m128i wanted = _mm_set1_epi32((int)(mark * UINT32_C(0x01010101)));
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(marks, wanted)) & CREEL_ALL_LANES;
}

#elif defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN) && !defined(CREEL_PORTABLE_GROUPS)

#include <arm_neon.h>

#define CREEL_GROUP_SEARCH "NEON"
#define CREEL_LANE_BITS 4
#define CREEL_ALL_LANES UINT64_C(0x11111111111111)

/* NEON cannot gather one bit of each byte, but a narrowing shift gathers four. */
static CREEL_INLINE creel_lanes creel_marks_match(const creel_marks *group, uint8_t mark)
{
    const uint8x16_t equal = vceqq_u8(vld1q_u8((const uint8_t *)group), vdupq_n_u8(mark));
    const uint8x8_t narrowed = vshrn_n_u16(vreinterpretq_u16_u8(equal), 4);
    return vget_lane_u64(vreinterpret_u64_u8(narrowed), 0) & CREEL_ALL_LANES;
}

#else

#define CREEL_GROUP_SEARCH "portable"
#define CREEL_LANE_BITS 1
#define CREEL_ALL_LANES UINT64_C(0x3fff)

/* Bit i is set if byte i is `mark`. The sum cannot carry between bytes; the product gathers the bits. */
static CREEL_INLINE creel_lanes creel_word_match(const unsigned char *bytes, uint8_t mark)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t difference = creel_load64(bytes) ^ ones * mark;
    const uint64_t zeros = ~(((difference & ones * 0x7f) + ones * 0x7f) | difference) >> 7 & ones;
    return zeros * UINT64_C(0x0102040810204080) >> 56;
}

static CREEL_INLINE creel_lanes creel_marks_match(const creel_marks *group, uint8_t mark)
{
    const unsigned char *bytes = (const unsigned char *)group;
    return (creel_word_match(bytes, mark) | creel_word_match(bytes + 8, mark) << 8) & CREEL_ALL_LANES;
}

#endif

static CREEL_INLINE creel_lanes creel_marks_used(const creel_marks *group)
{
    return creel_marks_match(group, 0) ^ CREEL_ALL_LANES;
}

/* For these two the set is not empty. */
static CREEL_INLINE size_t creel_first_lane(creel_lanes lanes)
{
    return (unsigned)__builtin_ctzll(lanes) / CREEL_LANE_BITS;
}

static CREEL_INLINE size_t creel_last_lane(creel_lanes lanes)
{
    return (63U - (unsigned)__builtin_clzll(lanes)) / CREEL_LANE_BITS;
}

/* `overflows` is three counts of five bits, each for a third of the marks, so a search goes on to the next
 * group only if an entry like its own did. A count that reaches its limit stays there. */
enum { CREEL_OVERFLOW_LIMIT = 31 };

static CREEL_INLINE unsigned creel_overflow_shift(uint8_t mark)
{
    return (mark * 3U >> 8) * 5;
}

static CREEL_INLINE unsigned creel_marks_overflows(const creel_marks *group, uint8_t mark)
{
    return (unsigned)group->overflows >> creel_overflow_shift(mark) & CREEL_OVERFLOW_LIMIT;
}

#endif
