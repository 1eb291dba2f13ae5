/* Programs built against older and newer headers pass shorter and longer structs. Each struct here is a heap
 * block of exactly the stated size, so that Memcheck and AddressSanitizer see any access past its end. */
#include "support/keyed.h"

#include <stdlib.h>
#include <string.h>

enum { EXCESS = 24, UNWRITTEN = 0xaa };

static unsigned char *resized(const void *current, size_t current_size, size_t size)
{
    unsigned char *block = calloc(1, size);
    REQUIRE(block);
    memcpy(block, current, size < current_size ? size : current_size);
    return block;
}

/* Reads stats of every length, which must be a prefix of the whole, followed by zeros. */
static void require_stats_of_any_size(creel_status (*read)(void *object, void *stats, size_t size),
                                      void *object, size_t current_size)
{
    unsigned char *whole = calloc(1, current_size + EXCESS);
    REQUIRE(whole);
    REQUIRE_OK(read(object, whole, current_size));
    for (size_t size = sizeof(uint64_t); size <= current_size + EXCESS; size += sizeof(uint64_t)) {
        unsigned char *stats = malloc(size + 1);
        REQUIRE(stats);
        memset(stats, UNWRITTEN, size + 1);
        REQUIRE_OK(read(object, stats, size));
        REQUIRE_EQ(memcmp(stats, whole, size), 0);
        REQUIRE_EQ(stats[size], UNWRITTEN);
        free(stats);
    }
    free(whole);
}

static creel_status read_queue_stats(void *queue, void *stats, size_t size)
{
    return creel_queue_get_stats_sized(queue, stats, size);
}

static creel_status read_cache_stats(void *cache, void *stats, size_t size)
{
    return creel_cache_get_stats_sized(cache, stats, size);
}

TEST(queue_stats_of_older_and_newer_sizes)
{
    creel_queue *queue;
    REQUIRE_OK(creel_queue_create(&queue, &creel_type_int, &(creel_queue_options){.capacity = 5}));
    REQUIRE_OK(creel_queue_put(queue, &(int){1}, CREEL_NOWAIT));
    require_stats_of_any_size(read_queue_stats, queue, sizeof(creel_queue_stats));
    creel_queue_destroy(queue);
}

TEST(cache_stats_of_older_and_newer_sizes)
{
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int, &(creel_cache_options){.capacity = 5}));
    REQUIRE_OK(creel_cache_put(cache, KEY(1), &(int){1}));
    REQUIRE_OK(creel_cache_get(cache, KEY(1), NULL));
    require_stats_of_any_size(read_cache_stats, cache, sizeof(creel_cache_stats));
    creel_cache_destroy(cache);
}

/* What a second put gives shows whether the queue saw `drop_oldest`. */
static creel_status overfill_queue(size_t options_size, unsigned char last_byte)
{
    static const creel_queue_options current = {.capacity = 1, .drop_oldest = true};
    unsigned char *options = resized(&current, sizeof current, options_size);
    options[options_size - 1] |= last_byte;
    creel_queue *queue;
    creel_status status = creel_queue_create_sized(&queue, &creel_type_int, (void *)options, options_size);
    free(options);
    if (status != CREEL_OK)
        return status;
    REQUIRE_OK(creel_queue_put(queue, &(int){1}, CREEL_NOWAIT));
    status = creel_queue_put(queue, &(int){2}, CREEL_NOWAIT);
    creel_queue_destroy(queue);
    return status;
}

TEST(queue_options_of_older_and_newer_sizes)
{
    REQUIRE_STATUS(overfill_queue(offsetof(creel_queue_options, drop_oldest), 0), CREEL_FULL);
    REQUIRE_STATUS(overfill_queue(sizeof(creel_queue_options), 0), CREEL_OK);
    REQUIRE_STATUS(overfill_queue(sizeof(creel_queue_options) + EXCESS, 0), CREEL_OK);
    REQUIRE_STATUS(overfill_queue(sizeof(creel_queue_options) + EXCESS, 1), CREEL_INVALID);
}

static size_t weigh_two(creel_key key, const void *value, void *ctx)
{
    (void)key, (void)value, (void)ctx;
    return 2;
}

/* What a put gives shows whether the cache saw `weigh`. */
static creel_status overfill_cache(size_t options_size, unsigned char last_byte)
{
    static const creel_cache_options current = {.capacity = 1, .weigh = weigh_two};
    unsigned char *options = resized(&current, sizeof current, options_size);
    options[options_size - 1] |= last_byte;
    creel_cache *cache;
    creel_status status = creel_cache_create_sized(&cache, &creel_type_int, (void *)options, options_size);
    free(options);
    if (status != CREEL_OK)
        return status;
    status = creel_cache_put(cache, KEY(1), &(int){1});
    creel_cache_destroy(cache);
    return status;
}

TEST(cache_options_of_older_and_newer_sizes)
{
    REQUIRE_STATUS(overfill_cache(offsetof(creel_cache_options, weigh), 0), CREEL_OK);
    REQUIRE_STATUS(overfill_cache(sizeof(creel_cache_options), 0), CREEL_TOO_BIG);
    REQUIRE_STATUS(overfill_cache(sizeof(creel_cache_options) + EXCESS, 0), CREEL_TOO_BIG);
    REQUIRE_STATUS(overfill_cache(sizeof(creel_cache_options) + EXCESS, 1), CREEL_INVALID);
}
