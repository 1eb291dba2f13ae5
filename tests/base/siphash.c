#include "base/siphash.h"
#include "base/bytes.h"
#include "base/random.h"
#include "support/items.h"

#include <stdlib.h>

TEST(siphash_gives_the_reference_values)
{
    static const struct {
        size_t size;
        uint64_t hash;
    } vectors[] = {{1, 0x68a914128e01e473}, {7, 0x2f098ab0c751325a},  {8, 0xead411e67ebe2eea},
                   {9, 0x75927f9d95124362}, {16, 0x8972188433a5c5b7}, {63, 0x385d3e39e5f37359}};
    unsigned char bytes[64];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)i;
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        REQUIRE_EQ(creel_siphash(&(creel_seed){0}, bytes, vectors[i].size), vectors[i].hash);
}

TEST(siphash_depends_on_both_halves_of_a_fresh_seed)
{
    creel_seed first = {0};
    creel_seed second = {0};
    creel_random_bytes(&first, sizeof first);
    creel_random_bytes(&second, sizeof second);
    const uint64_t hash = creel_siphash(&first, "key", 3);
    REQUIRE(creel_siphash(&(creel_seed){first.low, second.high}, "key", 3) != hash);
    REQUIRE(creel_siphash(&(creel_seed){second.low, first.high}, "key", 3) != hash);
}

/* Each key ends its block, so that a detector sees a read past it. */
TEST_EACH(every_byte_of_a_key_counts_and_none_after_it, 40)
{
    const size_t size = (size_t)_i + 1;
    unsigned char *key = calloc(size, 1);
    unsigned char *other = calloc(size, 1);
    REQUIRE(key && other && creel_bytes_equal(key, other, size));
    for (size_t i = 0; i < size; i++) {
        other[i] = 0x80;
        REQUIRE(!creel_bytes_equal(key, other, size));
        REQUIRE(creel_siphash(&(creel_seed){0}, key, size) != creel_siphash(&(creel_seed){0}, other, size));
        other[i] = 0;
    }
    free(key);
    free(other);
}
