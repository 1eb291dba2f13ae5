/* Costs that can be counted: bytes, calls and pages. Bytes and pages show only with glibc's own malloc. */
#include "keyed/cache/fixture.h"

#if CREEL_HAS_UNIX
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

enum { ENTRY_BYTES = 96 };

static const size_t capacities[] = {1000, 1537, 1800, 3500, 8192, 12289, 14000, 57345, 100000};

/* Half the keys are asked for twice, so that the adaptive policy fills every structure it has. */
static void churn(creel_cache *cache, size_t capacity)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < 3 * capacity; i++) {
        const size_t number = test_random(&seed, 3 * capacity);
        for (size_t repeat = 0; repeat <= number % 2; repeat++)
            if (creel_cache_get(cache, KEY(number), NULL) == CREEL_NOT_FOUND)
                REQUIRE_OK(creel_cache_put(cache, KEY(number), &(int64_t){0}));
    }
}

static void require_bytes_for_each_entry(size_t bytes, size_t entries)
{
    REQUIRE(bytes <= ENTRY_BYTES * entries);
}

TEST_POLICIES(cache_entry_with_a_16_byte_key_and_an_8_byte_value_takes_at_most_96_bytes)
{
    for (size_t i = 0; i < (test_heap_is_visible() ? COUNT_OF(capacities) : 1); i++) {
        const creel_cache_options options = {.capacity = capacities[i], .policy = POLICY};
        const size_t before = test_heap_bytes();
        creel_cache *cache;
        REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &options));
        for (size_t number = 0; number < options.capacity; number++)
            REQUIRE_OK(creel_cache_put(cache, KEY(number), &(int64_t){0}));
        require_bytes_for_each_entry(test_heap_bytes() - before, options.capacity);
        churn(cache, options.capacity);
        require_bytes_for_each_entry(test_heap_bytes() - before, options.capacity);
        REQUIRE_EQ(creel_cache_size(cache), options.capacity);
        creel_cache_destroy(cache);
    }
}

TEST_POLICIES(cache_memory_follows_its_contents)
{
    enum { SLACK = 65536 };
    const size_t before = test_heap_bytes();
    const size_t entries = test_scale(100000, 500);
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64,
                                  &(creel_cache_options){.capacity = 1 << 30, .policy = POLICY}));
    REQUIRE(test_heap_bytes() <= before + SLACK);
    for (size_t i = 0; i < entries; i++)
        REQUIRE_OK(creel_cache_put_ttl(cache, KEY(i), &(int64_t){0}, creel_ns(3600 * CREEL_SECOND)));
    REQUIRE_OK(creel_cache_clear(cache));
    REQUIRE(test_heap_bytes() <= before + SLACK);
    creel_cache_destroy(cache);
}

#if CREEL_HAS_UNIX
/* A scan calls nothing that a test could count, but it must touch memory. So the pages that hold the entries
 * are closed, and each is counted and reopened when first touched. */
static struct {
    char *start, *end;
    size_t page_size;
    test_tally touched;
} watched;

static char *page_of(void *address)
{
    return (char *)address - (uintptr_t)address % watched.page_size;
}

static void count_and_reopen(int signal, siginfo_t *info, void *context)
{
    (void)context;
    char *page = page_of(info->si_addr);
    if (page < watched.start || page >= watched.end)
        _exit(128 + signal);
    test_tally_add(&watched.touched, 1);
    mprotect(page, watched.page_size, PROT_READ | PROT_WRITE);
}

static void watch_heap_since(void *old_break)
{
    const struct sigaction action = {.sa_sigaction = count_and_reopen, .sa_flags = SA_SIGINFO};
    watched.page_size = (size_t)sysconf(_SC_PAGESIZE);
    watched.start = page_of(old_break);
    watched.end = page_of(sbrk(0));
    REQUIRE_EQ(sigaction(SIGSEGV, &action, NULL), 0);
    REQUIRE_EQ(mprotect(watched.start, (size_t)(watched.end - watched.start), PROT_NONE), 0);
}

static void require_few_pages_touched(void)
{
    const size_t bytes = (size_t)(watched.end - watched.start);
    const size_t touched = (size_t)test_tally_read(&watched.touched);
    REQUIRE_EQ(mprotect(watched.start, bytes, PROT_READ | PROT_WRITE), 0);
    REQUIRE(touched > 0 && touched < bytes / watched.page_size / 10);
}

TEST_POLICIES(cache_finds_an_expired_entry_without_a_scan)
{
    const bool counts_pages = test_heap_is_visible();
    const size_t entries = counts_pages ? 200000 : 1000;
    void *old_break = sbrk(0);
    fixture test;
    fixture_open(&test, POLICY, (creel_cache_options){.capacity = entries + 1});
    for (size_t i = 0; i < entries; i++)
        REQUIRE_OK(creel_cache_put_ttl(test.cache, KEY(i), &(int *){test_owned_new(0)},
                                       creel_ns(1 + (int64_t)((i + entries / 2) * 7919 % entries))));
    REQUIRE_OK(put(&test, "new", 1)); /* in case that key's table must grow, which touches its entries */
    REQUIRE_OK(creel_cache_pop(test.cache, creel_str("new"), NULL));
    REQUIRE_OK(creel_cache_resize(test.cache, entries));
    const int clock_reads = test_tally_read(&test.clock_reads);
    if (counts_pages)
        watch_heap_since(old_break);
    set_time(&test, START_TIME + 1);
    REQUIRE_OK(put(&test, "new", 1));
    set_time(&test, START_TIME + 2);
    REQUIRE_EQ(creel_cache_size(test.cache), entries - 1);
    if (counts_pages)
        require_few_pages_touched();
    REQUIRE(test_tally_read(&test.clock_reads) - clock_reads <= 4);
    REQUIRE(removed(&test, CREEL_EXPIRED) == 2 && removed(&test, CREEL_EVICTED) == 0);
    fixture_close(&test);
}
#endif

TEST_POLICIES(cache_of_one_entry_takes_under_2_kb_whatever_its_capacity)
{
    const creel_cache_options options = {
        .capacity = SIZE_MAX, .policy = POLICY, .ttl_ns = 3600 * CREEL_SECOND};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &options));
    put_numbers(cache, 0, 1);
    REQUIRE(test_bytes_alive() < 1800);
    creel_cache_destroy(cache);
}

TEST_EACH(cache_that_is_full_of_plain_values_allocates_nothing_to_take_a_new_key, 4)
{
    const creel_cache_options options = {
        .capacity = 100, .policy = POLICY, .ttl_ns = _i < 2 ? 0 : 3600 * CREEL_SECOND};
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64, &options));
    put_numbers(cache, 0, 200);
    const size_t before = test_allocations();
    put_numbers(cache, 200, 1000);
    REQUIRE_EQ(test_allocations(), before);
    creel_cache_destroy(cache);
}

/* Evicting shrinks the tables and the heap, and makes ghosts, if it can. */
TEST_POLICIES(cache_does_not_retry_a_failed_optional_allocation_at_every_step)
{
    const size_t entries = test_scale(20000, 2000);
    creel_cache *cache;
    REQUIRE_OK(creel_cache_create(&cache, &creel_type_int64,
                                  &(creel_cache_options){.capacity = entries, .policy = POLICY}));
    for (size_t i = 0; i < entries; i++)
        REQUIRE_OK(creel_cache_put_ttl(cache, KEY(i), &(int64_t){0}, creel_ms(3600000 - (int64_t)i)));
    test_refuse_allocations(0, true);
    REQUIRE_OK(creel_cache_evict(cache, entries - 1));
    REQUIRE(test_allow_allocations() && test_refusals() < entries / 10);
    creel_cache_destroy(cache);
}
