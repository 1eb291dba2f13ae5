#include "typed/items.h"

CREEL_DEFINE_LIST(point_list, struct point);
CREEL_DEFINE_LIST_WITH(owned_list, int *, copy_owned, drop_owned, compare_owned);
CREEL_DEFINE_DEQUE(point_deque, struct point);
CREEL_DEFINE_DEQUE_WITH(owned_deque, int *, copy_owned, drop_owned);

/* The list's points are the decimal digits of `digits`. */
static void require_digits(point_list *list, int digits)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(point_list_snapshot(list, &snapshot));
    int found = 0;
    for (size_t i = 0; i < snapshot->count; i++)
        found = 10 * found + point_list_snapshot_values(snapshot)[i].x;
    creel_snapshot_destroy(snapshot);
    REQUIRE_EQ(found, digits);
}

TEST(every_list_call_reaches_its_own)
{
    point_list *list = NULL;
    REQUIRE_OK(point_list_create(&list));
    REQUIRE_OK(point_list_append(list, point(1)));
    REQUIRE_OK(point_list_append_unique(list, point(2)));
    REQUIRE_STATUS(point_list_append_unique(list, point(1)), CREEL_EXISTS);
    REQUIRE_OK(point_list_extend(list, (const struct point[]){point(3), point(4)}, 2));
    REQUIRE_OK(point_list_insert(list, 1, point(9)));
    REQUIRE_OK(point_list_set(list, -1, point(5)));
    require_digits(list, 19235);

    struct point item;
    size_t number;
    REQUIRE_OK(point_list_get(list, 1, &item));
    REQUIRE(is_point(item, 9));
    REQUIRE_OK(point_list_find(list, point(3), &number));
    REQUIRE_EQ(number, 3);
    REQUIRE_OK(point_list_pop(list, 2, &item));
    REQUIRE(is_point(item, 2));
    REQUIRE_OK(point_list_remove(list, point(3)));
    REQUIRE_OK(point_list_remove_if(list, is_above, &(int){5}, &number));
    REQUIRE_EQ(number, 1);
    REQUIRE_OK(point_list_reverse(list));
    REQUIRE_STATUS(point_list_sort(list), CREEL_INVALID);
    require_digits(list, 51);

    REQUIRE(point_list_get_lock(list) == creel_list_get_lock(point_list_untyped(list)));
    REQUIRE_EQ(point_list_size(list), 2);
    REQUIRE_OK(point_list_clear(list));
    REQUIRE_EQ(point_list_size(list), 0);
    point_list_destroy(list);
}

TEST(a_list_copies_drops_and_compares_its_items)
{
    owned_list *list = NULL;
    REQUIRE_OK(owned_list_create(&list));
    REQUIRE_OK(owned_list_append(list, test_owned_new(7)));
    REQUIRE_OK(owned_list_append(list, test_owned_new(3)));
    REQUIRE_OK(owned_list_sort(list));
    int *item;
    REQUIRE_OK(owned_list_get(list, 0, &item));
    REQUIRE_EQ(test_owned_take(item), 3);
    REQUIRE_OK(owned_list_remove(list, &(int){7}));
    REQUIRE_EQ(test_owned_alive(), 1);
    owned_list_destroy(list);
}

TEST(every_deque_call_reaches_its_own)
{
    point_deque *deque = NULL;
    REQUIRE_OK(point_deque_create(&deque, 4));
    for (int x = 1; x <= 4; x++)
        REQUIRE_OK(point_deque_push_back(deque, point(x)));
    REQUIRE_OK(point_deque_push_front(deque, point(9)));
    REQUIRE_OK(point_deque_rotate(deque, 1));

    struct point item;
    REQUIRE_OK(point_deque_get(deque, 1, &item));
    REQUIRE(is_point(item, 9));
    REQUIRE_OK(point_deque_pop_front(deque, &item));
    REQUIRE(is_point(item, 3));
    REQUIRE_OK(point_deque_pop_back(deque, &item));
    REQUIRE(is_point(item, 2));
    creel_snapshot *snapshot;
    REQUIRE_OK(point_deque_snapshot(deque, &snapshot));
    REQUIRE(snapshot->count == 2 && is_point(point_deque_snapshot_values(snapshot)[1], 1));
    creel_snapshot_destroy(snapshot);

    REQUIRE(point_deque_get_lock(deque) == creel_deque_get_lock(point_deque_untyped(deque)));
    REQUIRE_OK(point_deque_clear(deque));
    REQUIRE_EQ(point_deque_size(deque), 0);
    point_deque_destroy(deque);
}

TEST(a_deque_copies_and_drops_its_items)
{
    owned_deque *deque = NULL;
    REQUIRE_OK(owned_deque_create(&deque, 1));
    REQUIRE_OK(owned_deque_push_back(deque, test_owned_new(1)));
    REQUIRE_OK(owned_deque_push_back(deque, test_owned_new(2)));
    int *item;
    REQUIRE_OK(owned_deque_get(deque, 0, &item));
    REQUIRE_EQ(test_owned_take(item), 2);
    REQUIRE_EQ(test_owned_alive(), 1);
    owned_deque_destroy(deque);
}
