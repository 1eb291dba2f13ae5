#include "base/hash.h"
#include "support/harness.h"

#include <stdlib.h>

enum { LONGEST = 140 };

/* The same in every run, so that the statistical bounds below cannot fail by chance. */
static creel_secret secret_from(uint64_t seed)
{
    creel_secret secret;
    for (size_t i = 0; i < sizeof secret; i++)
        ((unsigned char *)&secret)[i] = (unsigned char)test_random(&seed, 256);
    return secret;
}

TEST(wide_product_carries_between_its_halves)
{
    const creel_words largest = creel_multiply_wide(UINT64_MAX, UINT64_MAX);
    REQUIRE(largest.low == 1 && largest.high == UINT64_MAX - 1);
    const creel_words mixed = creel_multiply_wide(UINT64_C(0x1ffffffff), UINT64_C(0xffffffff00000001));
    REQUIRE(mixed.low == UINT64_C(0x2ffffffff) && mixed.high == UINT64_C(0x1fffffffd));
}

TEST_EACH(packed_key_unpacks_to_itself, CREEL_PACKED_MAX + 1)
{
    const size_t size = (size_t)_i;
    const unsigned char *key = (const unsigned char *)"\xf1\xe2\xd3\xc4\xb5\xa6\x97\x88yzABCDEF";
    unsigned char unpacked[CREEL_PACKED_MAX + 1] = {0};
    const creel_words words = creel_pack(key, size);
    REQUIRE_EQ(creel_packed_size(words, size == CREEL_PACKED_MAX), size);
    creel_unpack(unpacked, words, size);
    REQUIRE(memcmp(unpacked, key, size) == 0 && unpacked[CREEL_PACKED_MAX] == 0);
}

/* Each key ends its block, so that a detector sees a read past it. */
TEST(hash_depends_on_every_byte_the_size_and_the_secret)
{
    const creel_secret secret = secret_from(1), other_secret = secret_from(2);
    uint64_t shorter = creel_hash(&secret, NULL, 0);
    for (size_t size = 1; size <= LONGEST; size++) {
        unsigned char *key = calloc(size, 1), *other = calloc(size, 1);
        REQUIRE(key && other && creel_bytes_equal(key, other, size));
        const uint64_t hash = creel_hash(&secret, key, size);
        REQUIRE(hash == creel_hash(&secret, other, size));
        REQUIRE(hash != shorter && hash != creel_hash(&other_secret, key, size));
        for (size_t i = 0; i < size; i++) {
            other[i] = 0x80;
            REQUIRE(hash != creel_hash(&secret, other, size) && !creel_bytes_equal(key, other, size));
            other[i] = 0;
        }
        shorter = hash;
        free(key);
        free(other);
    }
}

/* Counting keys, with the counter anywhere in them, fill the values of each byte that a table or a shard
 * uses. */
TEST_EACH(hash_spreads_regular_keys_evenly, 4)
{
    enum { VALUES = 256, MEAN = 32 };
    static const size_t sizes[] = {4, 16, 40, 100};
    static const unsigned shifts[] = {0, 8, 48, 56};
    const size_t size = sizes[_i];
    for (size_t offset = 0; offset + 2 <= size; offset += test_scale(1, 13)) {
        const creel_secret secret = secret_from(offset);
        unsigned char key[LONGEST] = {0};
        int counts[COUNT_OF(shifts)][VALUES] = {{0}};
        for (size_t number = 0; number < (size_t)VALUES * MEAN; number++) {
            creel_store_low(key + offset, number, 2);
            const uint64_t hash = creel_hash(&secret, key, size);
            for (size_t i = 0; i < COUNT_OF(shifts); i++)
                counts[i][hash >> shifts[i] & (VALUES - 1)]++;
        }
        for (size_t i = 0; i < COUNT_OF(shifts); i++) {
            int squares = 0;
            for (size_t value = 0; value < VALUES; value++)
                squares += (counts[i][value] - MEAN) * (counts[i][value] - MEAN);
            REQUIRE(squares / MEAN <
                    2 * VALUES); /* chi-squared, whose mean is VALUES for a random function */
        }
    }
}
