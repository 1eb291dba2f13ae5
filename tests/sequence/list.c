#include "support/items.h"

#include <math.h>
#include <string.h>

#define REQUIRE_HOLDS(list, text) REQUIRE_PRINTS(snapshot_of(list), text)

static creel_list *list_of(const creel_type *type)
{
    creel_list *list;
    REQUIRE_OK(creel_list_create(&list, type));
    return list;
}

/* 1, 2, ... count */
static creel_list *counting_list(int count)
{
    creel_list *list = list_of(&creel_type_int);
    for (int item = 1; item <= count; item++)
        REQUIRE_OK(creel_list_append(list, &item));
    return list;
}

static creel_snapshot *snapshot_of(creel_list *list)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_list_snapshot(list, &snapshot));
    return snapshot;
}

TEST(list_indexes_are_pythons)
{
    creel_list *list = counting_list(4);
    int item;
    REQUIRE_OK(creel_list_get(list, -4, &item));
    REQUIRE_EQ(item, 1);
    REQUIRE_OK(creel_list_set(list, -1, INT(9)));
    REQUIRE_OK(creel_list_pop(list, -2, &item));
    REQUIRE_EQ(item, 3);
    REQUIRE_OK(creel_list_insert(list, -1, INT(8)));
    REQUIRE_HOLDS(list, "[1, 2, 8, 9]");
    creel_list_destroy(list);
}

TEST(insert_clamps_and_other_calls_give_range)
{
    static const ptrdiff_t outside[] = {2, -3, PTRDIFF_MAX, PTRDIFF_MIN};
    creel_list *list = counting_list(2);
    int item = 99;
    for (size_t i = 0; i < COUNT_OF(outside); i++) {
        REQUIRE_STATUS(creel_list_get(list, outside[i], &item), CREEL_RANGE);
        REQUIRE_STATUS(creel_list_set(list, outside[i], &item), CREEL_RANGE);
        REQUIRE_STATUS(creel_list_pop(list, outside[i], &item), CREEL_RANGE);
    }
    REQUIRE_EQ(item, 99);
    REQUIRE_OK(creel_list_insert(list, PTRDIFF_MAX, INT(3)));
    REQUIRE_OK(creel_list_insert(list, PTRDIFF_MIN, INT(0)));
    REQUIRE_HOLDS(list, "[0, 1, 2, 3]");
    creel_list_destroy(list);
}

TEST(empty_list_answers_every_call)
{
    creel_list *list = counting_list(0);
    REQUIRE_STATUS(creel_list_pop(list, -1, NULL), CREEL_EMPTY);
    REQUIRE_STATUS(creel_list_get(list, 0, INT(0)), CREEL_RANGE);
    REQUIRE_STATUS(creel_list_set(list, 0, INT(0)), CREEL_RANGE);
    REQUIRE_STATUS(creel_list_find(list, INT(0), NULL), CREEL_NOT_FOUND);
    REQUIRE_STATUS(creel_list_remove(list, INT(0)), CREEL_NOT_FOUND);
    REQUIRE_OK(creel_list_remove_if(list, test_always, NULL, NULL));
    REQUIRE_OK(creel_list_extend(list, NULL, 0));
    REQUIRE_OK(creel_list_sort(list));
    REQUIRE_OK(creel_list_reverse(list));
    REQUIRE_OK(creel_list_clear(list));
    REQUIRE_HOLDS(list, "[]");
    creel_list_destroy(list);
}

static int compare_tens(const void *a, const void *b, void *ctx)
{
    (void)ctx;
    return *(const int *)a / 10 - *(const int *)b / 10;
}

TEST(list_sort_is_stable)
{
    creel_list *list =
        list_of(&(creel_type){.size = sizeof(int), .compare = compare_tens, .print = creel_type_int.print});
    REQUIRE_OK(creel_list_extend(list, (int[]){25, 19, 31, 21, 11, 29, 15}, 7));
    REQUIRE_OK(creel_list_sort(list));
    REQUIRE_HOLDS(list, "[19, 11, 15, 25, 21, 29, 31]");
    creel_list_destroy(list);
}

TEST(list_of_doubles_sorts_around_a_nan)
{
    creel_list *list = list_of(&creel_type_double);
    REQUIRE_OK(creel_list_extend(list, (double[]){3, NAN, 1, 2}, 4));
    REQUIRE_OK(creel_list_sort(list));
    REQUIRE_OK(creel_list_remove(list, &(double){NAN}));
    REQUIRE_HOLDS(list, "[1, 2, 3]");
    creel_list_destroy(list);
}

TEST(without_compare_items_are_equal_by_bytes_and_have_no_order)
{
    creel_list *list = list_of(&(creel_type){.size = 2});
    REQUIRE_OK(creel_list_extend(list, "\x0b\x01\x0a\x01", 2));
    size_t index;
    REQUIRE_OK(creel_list_find(list, "\x0a\x01", &index));
    REQUIRE_EQ(index, 1);
    REQUIRE_STATUS(creel_list_find(list, "\x0a\x02", &index), CREEL_NOT_FOUND);
    REQUIRE_INVALID(creel_list_sort(list));
    REQUIRE_HOLDS(list, "[<0b01>, <0a01>]");
    creel_list_destroy(list);
}

TEST(list_snapshot_is_private_and_outlives_the_list)
{
    creel_list *list = list_of(&creel_type_string);
    REQUIRE_OK(creel_list_append(list, &(char *){strdup("warp")}));
    creel_snapshot *snapshot = snapshot_of(list);
    REQUIRE(snapshot->keys == NULL);
    REQUIRE_OK(creel_list_set(list, 0, &(char *){strdup("weft")}));
    creel_list_destroy(list);
    REQUIRE_PRINTS(snapshot, "[\"warp\"]");
}

TEST(null_list_is_invalid)
{
    int item = 0;
    creel_snapshot *snapshot;
    REQUIRE_INVALID(creel_list_create(NULL, &creel_type_int));
    REQUIRE_INVALID(creel_list_append(NULL, &item));
    REQUIRE_INVALID(creel_list_append_unique(NULL, &item));
    REQUIRE_INVALID(creel_list_extend(NULL, &item, 1));
    REQUIRE_INVALID(creel_list_insert(NULL, 0, &item));
    REQUIRE_INVALID(creel_list_get(NULL, 0, &item));
    REQUIRE_INVALID(creel_list_set(NULL, 0, &item));
    REQUIRE_INVALID(creel_list_pop(NULL, 0, &item));
    REQUIRE_INVALID(creel_list_find(NULL, &item, NULL));
    REQUIRE_INVALID(creel_list_remove(NULL, &item));
    REQUIRE_INVALID(creel_list_remove_if(NULL, test_always, NULL, NULL));
    REQUIRE_INVALID(creel_list_sort(NULL));
    REQUIRE_INVALID(creel_list_reverse(NULL));
    REQUIRE_INVALID(creel_list_clear(NULL));
    REQUIRE_INVALID(creel_list_snapshot(NULL, &snapshot));
    REQUIRE_EQ(creel_list_size(NULL), 0);
    REQUIRE(creel_list_get_lock(NULL) == NULL);
    creel_list_destroy(NULL);
}

TEST(bad_arguments_leave_a_list_unchanged)
{
    creel_list *list = counting_list(2);
    REQUIRE_INVALID(creel_list_append(list, NULL));
    REQUIRE_INVALID(creel_list_append_unique(list, NULL));
    REQUIRE_INVALID(creel_list_extend(list, NULL, 1));
    REQUIRE_INVALID(creel_list_insert(list, 0, NULL));
    REQUIRE_INVALID(creel_list_get(list, 0, NULL));
    REQUIRE_INVALID(creel_list_set(list, 0, NULL));
    REQUIRE_INVALID(creel_list_find(list, NULL, NULL));
    REQUIRE_INVALID(creel_list_remove(list, NULL));
    REQUIRE_INVALID(creel_list_remove_if(list, NULL, NULL, NULL));
    REQUIRE_INVALID(creel_list_snapshot(list, NULL));
    REQUIRE_STATUS(creel_list_extend(list, INT(0), SIZE_MAX / sizeof(int) + 1), CREEL_TOO_BIG);
    REQUIRE_STATUS(creel_list_extend(list, INT(0), SIZE_MAX), CREEL_TOO_BIG);
    /* This batch's own size fits in a size_t, but not with the items that are there. */
    const creel_status status = creel_list_extend(list, INT(0), SIZE_MAX / sizeof(int));
    REQUIRE(status == CREEL_TOO_BIG || status == CREEL_NO_MEMORY);
    REQUIRE_HOLDS(list, "[1, 2]");
    creel_list_destroy(list);
}

static void append_a_hundred_unique(size_t index, void *list)
{
    (void)index;
    for (int item = 0; item < 100; item++) {
        const creel_status status = creel_list_append_unique(list, &item);
        REQUIRE(status == CREEL_OK || status == CREEL_EXISTS);
    }
}

TEST(racing_append_unique_adds_each_item_once)
{
    creel_list *list = counting_list(0);
    test_run_threads(8, append_a_hundred_unique, list);
    REQUIRE_EQ(creel_list_size(list), 100);
    creel_list_destroy(list);
}

static void extend_by_own_number(size_t index, void *list)
{
    const int items[] = {(int)index, (int)index, (int)index};
    for (size_t i = 0; i < test_scale(5000, 50); i++) {
        REQUIRE_OK(creel_list_extend(list, items, 3));
        REQUIRE_EQ(creel_list_size(list) % 3, 0);
    }
}

TEST(extend_is_one_step)
{
    creel_list *list = counting_list(0);
    test_run_threads(4, extend_by_own_number, list);
    creel_snapshot *snapshot = snapshot_of(list);
    REQUIRE_EQ(snapshot->count, test_scale(5000, 50) * 4 * 3);
    const int *items = snapshot->values;
    for (size_t i = 0; i < snapshot->count; i++)
        REQUIRE_EQ(items[i], items[i - i % 3]);
    creel_snapshot_destroy(snapshot);
    creel_list_destroy(list);
}

static void move_across(size_t index, void *ctx)
{
    creel_list *from = ((creel_list **)ctx)[index];
    creel_list *to = ((creel_list **)ctx)[1 - index];
    creel_lock *const locks[] = {creel_list_get_lock(from), creel_list_get_lock(to)};
    for (size_t i = 0; i < test_scale(20000, 200); i++) {
        REQUIRE_OK(creel_lock_acquire_all(locks, 2, CREEL_FOREVER));
        REQUIRE_EQ(creel_list_size(from) + creel_list_size(to), 5);
        int item;
        if (creel_list_pop(from, 0, &item) == CREEL_OK)
            REQUIRE_OK(creel_list_append(to, &item));
        REQUIRE_OK(creel_lock_release_all(locks, 2));
    }
}

TEST(opposite_moves_between_two_lists_lose_nothing)
{
    creel_list *lists[] = {counting_list(5), counting_list(0)};
    test_run_threads(2, move_across, lists);
    for (int item; creel_list_pop(lists[1], 0, &item) == CREEL_OK;)
        REQUIRE_OK(creel_list_append(lists[0], &item));
    REQUIRE_OK(creel_list_sort(lists[0]));
    REQUIRE_HOLDS(lists[0], "[1, 2, 3, 4, 5]");
    creel_list_destroy(lists[0]);
    creel_list_destroy(lists[1]);
}

static creel_status append_with_cancellation_pending(void *list)
{
    REQUIRE_EQ(pthread_cancel(pthread_self()), 0);
    return creel_list_append(list, INT(3));
}

TEST(holding_the_lock_makes_other_threads_calls_wait_uncancelled)
{
    creel_list *list = counting_list(1);
    REQUIRE_OK(creel_lock_acquire(creel_list_get_lock(list), CREEL_FOREVER));
    test_call appender;
    test_park(&appender, append_with_cancellation_pending, list);
    REQUIRE_OK(creel_list_append(list, INT(2)));
    REQUIRE_OK(creel_lock_release(creel_list_get_lock(list)));
    REQUIRE_OK(test_finish(&appender));
    REQUIRE_HOLDS(list, "[1, 2, 3]");
    creel_list_destroy(list);
}

struct mailbox {
    creel_list *list;
    creel_cond *filled;
};

static bool has_mail(void *list)
{
    return creel_list_size(list) > 0;
}

static creel_status collect_mail(void *ctx)
{
    const struct mailbox *mailbox = ctx;
    REQUIRE_OK(creel_lock_acquire(creel_list_get_lock(mailbox->list), CREEL_FOREVER));
    REQUIRE_OK(creel_cond_wait_for(mailbox->filled, has_mail, mailbox->list, CREEL_FOREVER));
    REQUIRE_OK(creel_list_pop(mailbox->list, 0, NULL));
    return creel_lock_release(creel_list_get_lock(mailbox->list));
}

TEST(cond_waits_on_a_lists_lock)
{
    struct mailbox mailbox = {.list = counting_list(0)};
    creel_lock *lock = creel_list_get_lock(mailbox.list);
    REQUIRE_OK(creel_cond_create(&mailbox.filled, lock));
    test_call collector;
    test_park(&collector, collect_mail, &mailbox);
    REQUIRE_OK(creel_list_append(mailbox.list, INT(1)));
    REQUIRE_OK(creel_lock_acquire(lock, CREEL_FOREVER));
    REQUIRE_OK(creel_cond_notify(mailbox.filled, 1));
    REQUIRE_OK(creel_lock_release(lock));
    REQUIRE_OK(test_finish(&collector));
    creel_cond_destroy(mailbox.filled);
    creel_list_destroy(mailbox.list);
}
