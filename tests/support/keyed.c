#include "support/keyed.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { NUMBER_BYTES = 3 };

const size_t test_key_sizes[KEY_SIZE_COUNT] = {NUMBER_BYTES, 8, 16, 17, 64, 254, 255, KEY_SIZE_LONGEST};

const struct test_bad_key test_bad_keys[BAD_KEY_COUNT] = {
    {{NULL, 1}, CREEL_INVALID},
    {{"", CREEL_KEY_MAX + 1}, CREEL_TOO_BIG},
    {{"", SIZE_MAX / 2}, CREEL_TOO_BIG},
    {{"", SIZE_MAX - 1}, CREEL_TOO_BIG},
};

creel_key test_key(unsigned char *buffer, size_t number, size_t size)
{
    memset(buffer, 'k', size);
    for (size_t i = 0; i < NUMBER_BYTES; i++)
        buffer[size - 1 - i] = (unsigned char)(number >> (8 * i));
    return creel_bytes(buffer, size);
}

size_t test_key_number(creel_key key)
{
    const unsigned char *bytes = key.data;
    size_t number = 0;
    for (size_t i = key.size - NUMBER_BYTES; i < key.size; i++)
        number = number << 8 | bytes[i];
    return number;
}

int test_tally_add(test_tally *tally, int amount)
{
    return atomic_fetch_add_explicit(tally, amount, memory_order_relaxed) + amount;
}

int test_tally_read(test_tally *tally)
{
    return atomic_load_explicit(tally, memory_order_relaxed);
}

void test_tally_await(test_tally *tally, int at_least)
{
    while (test_tally_read(tally) < at_least) {
        pthread_testcancel();
        sched_yield();
    }
}

creel_status test_source_load(test_source *source, void *value)
{
    const int read = test_tally_read(&source->value);
    const int turn = test_tally_add(&source->loads, 1);
    if (source->gated)
        test_tally_await(&source->allowed, turn);
    if (read < 0)
        return (creel_status)-read;
    *(int **)value = test_owned_new(read);
    return CREEL_OK;
}

void test_source_set(test_source *source, int value)
{
    atomic_exchange_explicit(&source->value, value, memory_order_relaxed);
}

int test_outcome(creel_status status, int *const *item)
{
    REQUIRE_EQ(*item != NULL, status == CREEL_OK);
    return status == CREEL_OK ? test_owned_take(*item) : -(int)status;
}

static int print_owned(FILE *out, const void *item, void *ctx)
{
    return creel_type_int.print(out, *(int *const *)item, ctx);
}

creel_type test_type_printable(void)
{
    creel_type type = test_type_owned;
    type.print = print_owned;
    return type;
}

creel_type test_type_move_only(void)
{
    creel_type type = test_type_printable();
    type.copy = NULL;
    return type;
}

bool test_heap_is_visible(void)
{
    enum { PROBE_BYTES = 16384 };
    const size_t before = test_heap_bytes();
    void *volatile probe = malloc(PROBE_BYTES);
    const bool visible = test_heap_bytes() >= before + PROBE_BYTES;
    free(probe);
    return visible;
}
