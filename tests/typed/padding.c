/* Items whose members are equal are equal, whatever was in their padding. */
#define CREEL_TYPED_NO_PADDING /* compile.sh checks the warning that this turns off */
#include "typed/items.h"

#include <string.h>

struct padded {
    char kind;
    int64_t id;
};

CREEL_DEFINE_LIST(padded_list, struct padded);
CREEL_DEFINE_WATCH(padded_watch, struct padded);

static bool can_clear_padding(void)
{
    if (CREEL_TYPED_HAS_(builtin, __builtin_clear_padding))
        return true;
    test_skip("this compiler cannot clear padding");
    return false;
}

/* Each call fills the padding differently. */
static __attribute__((noinline)) struct padded *fill(struct padded *item, int64_t id)
{
    static unsigned char filler;
    memset(item, ++filler, sizeof *item);
    memset(&item->kind, 'a', sizeof item->kind);
    memcpy(&item->id, &id, sizeof id);
    return item;
}

#define PADDED(id) (*fill(&(struct padded){0}, id))

TEST(list_finds_an_item_whatever_call_stored_it)
{
    if (!can_clear_padding())
        return;
    padded_list *list = NULL;
    REQUIRE_OK(padded_list_create(&list));
    REQUIRE_OK(padded_list_append(list, PADDED(9)));
    REQUIRE_OK(padded_list_set(list, 0, PADDED(0)));
    REQUIRE_OK(padded_list_append(list, PADDED(1)));
    REQUIRE_OK(padded_list_append_unique(list, PADDED(2)));
    REQUIRE_OK(padded_list_insert(list, 3, PADDED(3)));
    struct padded items[2];
    fill(&items[1], 5);
    REQUIRE_OK(padded_list_extend(list, fill(&items[0], 4), 2));
    REQUIRE_STATUS(padded_list_extend(list, NULL, 1), CREEL_INVALID);
    for (int64_t id = 0; id <= 5; id++) {
        size_t index;
        REQUIRE_STATUS(padded_list_append_unique(list, PADDED(id)), CREEL_EXISTS);
        REQUIRE(padded_list_find(list, PADDED(id), &index) == CREEL_OK && index == 0);
        REQUIRE_OK(padded_list_remove(list, PADDED(id)));
    }
    padded_list_destroy(list);
}

static creel_action store_next_id(const struct padded *current, struct padded *next, void *ctx)
{
    (void)ctx;
    fill(next, current->id + 1);
    return CREEL_STORE;
}

TEST(watch_matches_a_value_whatever_call_stored_it)
{
    if (!can_clear_padding())
        return;
    padded_watch *watch = NULL;
    REQUIRE_OK(padded_watch_create(&watch, PADDED(0)));
    REQUIRE_OK(padded_watch_compare_set(watch, PADDED(0), PADDED(1)));
    REQUIRE_OK(padded_watch_wait_equal(watch, PADDED(1), CREEL_NOWAIT));
    REQUIRE_OK(padded_watch_set(watch, PADDED(2)));
    REQUIRE_OK(padded_watch_wait_equal(watch, PADDED(2), CREEL_NOWAIT));
    REQUIRE_OK(padded_watch_update(watch, store_next_id, NULL));
    REQUIRE_OK(padded_watch_wait_equal(watch, PADDED(3), CREEL_NOWAIT));
    padded_watch_destroy(watch);
}
