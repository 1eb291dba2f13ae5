/* for_each and remove_if. tests/store/table_map.c has a walk through a change of hash. */
#include "support/keyed.h"

#include <stdlib.h>
#include <string.h>

static creel_dict *numbered_dict(const creel_type *type, size_t count)
{
    creel_dict *dict;
    REQUIRE_OK(creel_dict_create(&dict, type));
    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(creel_dict_add(dict, SIZED_KEY(i, 3 + i % 20), &(int){(int)i}));
    return dict;
}

/* Keys below `lasting` are counted, and `stop_after` visits end the walk. */
struct census {
    size_t lasting, visits, stop_after;
    unsigned char *meetings;
};

static struct census new_census(size_t lasting)
{
    const struct census census = {.lasting = lasting, .meetings = calloc(lasting + 1, 1)};
    REQUIRE(census.meetings);
    return census;
}

static void require_each_met_once(const struct census *census)
{
    for (size_t i = 0; i < census->lasting; i++)
        REQUIRE_EQ(census->meetings[i], 1);
    free(census->meetings);
}

static bool count_key(creel_key key, const void *value, void *ctx)
{
    struct census *census = ctx;
    const size_t number = test_key_number(key);
    REQUIRE((uintptr_t)key.data % 8 == 0 && ((const char *)key.data)[key.size] == '\0');
    REQUIRE(key.size == 3 + number % 20 && (size_t) * (const int *)value == number);
    if (number < census->lasting)
        census->meetings[number]++;
    return ++census->visits != census->stop_after;
}

static bool count_and_match_odd(creel_key key, const void *value, void *ctx)
{
    count_key(key, value, ctx);
    return *(const int *)value % 2 != 0;
}

static const size_t sizes[] = {0, 1, 100, 3000};

TEST_EACH(dict_for_each_meets_every_key_until_told_to_stop, COUNT_OF(sizes))
{
    creel_dict *dict = numbered_dict(&creel_type_int, sizes[_i]);
    struct census census = new_census(sizes[_i]);
    REQUIRE_OK(creel_dict_for_each(dict, count_key, &census));
    REQUIRE_EQ(census.visits, sizes[_i]);
    require_each_met_once(&census);
    census = (struct census){.stop_after = (sizes[_i] + 1) / 2};
    REQUIRE_OK(creel_dict_for_each(dict, count_key, &census));
    REQUIRE_EQ(census.visits, census.stop_after);
    REQUIRE_EQ(creel_dict_size(dict), sizes[_i]);
    creel_dict_destroy(dict);
}

TEST_EACH(dict_remove_if_takes_just_the_matches_without_memory, COUNT_OF(sizes))
{
    creel_dict *dict = numbered_dict(&creel_type_int, sizes[_i]);
    struct census census = new_census(sizes[_i]);
    size_t removed = SIZE_MAX;
    test_refuse_allocations(0, true);
    REQUIRE_OK(creel_dict_remove_if(dict, count_and_match_odd, &census, &removed));
    test_allow_allocations();
    require_each_met_once(&census);
    REQUIRE_EQ(removed, sizes[_i] / 2);
    for (size_t i = 0; i < sizes[_i]; i++)
        REQUIRE_STATUS(creel_dict_get(dict, SIZED_KEY(i, 3 + i % 20), NULL),
                       i % 2 ? CREEL_NOT_FOUND : CREEL_OK);
    creel_dict_destroy(dict);
}

/* A drop runs after the step that removed its value, with nothing locked. */
static struct {
    struct census census;
    size_t visits_at_last_drop, longest_step, drops;
} stepping;

static void note_step(void *item, void *ctx)
{
    (void)item, (void)ctx;
    const size_t visits = stepping.census.visits - stepping.visits_at_last_drop;
    stepping.longest_step = visits > stepping.longest_step ? visits : stepping.longest_step;
    stepping.visits_at_last_drop = stepping.census.visits;
    stepping.drops++;
}

TEST(dict_walk_unlocks_every_few_hundred_entries)
{
    const size_t count = test_scale(200000, 16000);
    creel_dict *dict = numbered_dict(&(creel_type){.size = sizeof(int), .drop = note_step}, count);
    memset(&stepping, 0, sizeof stepping);
    REQUIRE_OK(creel_dict_remove_if(dict, count_and_match_odd, &stepping.census, NULL));
    REQUIRE(stepping.drops == count / 2 && stepping.longest_step < 600);
    creel_dict_destroy(dict);
}

enum { LASTING = 300 };

struct race {
    creel_dict *dict;
    test_tally finished;
};

static bool count_and_match_passing(creel_key key, const void *value, void *ctx)
{
    return count_and_match_odd(key, value, ctx) && *(const int *)value >= LASTING;
}

static void walk_or_churn(size_t index, void *ctx)
{
    struct race *race = ctx;
    if (index == 0) {
        const size_t end = test_scale(60000, 1500);
        for (size_t i = LASTING; i < end; i++)
            REQUIRE_OK(creel_dict_add(race->dict, SIZED_KEY(i, 3 + i % 20), &(int){(int)i}));
        for (size_t i = LASTING; i < end; i++)
            creel_dict_pop(race->dict, SIZED_KEY(i, 3 + i % 20), NULL);
        test_tally_add(&race->finished, 1);
    }
    for (size_t walks = 0; walks == 0 || (walks < test_scale(1000, 5) && !test_tally_read(&race->finished));
         walks++) {
        struct census census = new_census(LASTING);
        REQUIRE_OK(index == 1 ? creel_dict_for_each(race->dict, count_key, &census)
                              : creel_dict_remove_if(race->dict, count_and_match_passing, &census, NULL));
        require_each_met_once(&census);
    }
}

TEST(dict_walks_meet_each_lasting_key_once_while_it_splits_grows_and_shrinks)
{
    struct race race = {.dict = numbered_dict(&creel_type_int, LASTING)};
    test_run_threads(3, walk_or_churn, &race);
    REQUIRE_EQ(creel_dict_size(race.dict), LASTING);
    creel_dict_destroy(race.dict);
}
