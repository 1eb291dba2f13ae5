#include "support/items.h"

#define REQUIRE_HOLDS(deque, text) REQUIRE_PRINTS(snapshot_of(deque), text)

/* What is left of 1, 2, ... count */
static creel_deque *counting_deque(int count, size_t max_size)
{
    creel_deque *deque;
    REQUIRE_OK(creel_deque_create(&deque, &creel_type_int, max_size));
    for (int item = 1; item <= count; item++)
        REQUIRE_OK(creel_deque_push_back(deque, &item));
    return deque;
}

static creel_snapshot *snapshot_of(creel_deque *deque)
{
    creel_snapshot *snapshot;
    REQUIRE_OK(creel_deque_snapshot(deque, &snapshot));
    return snapshot;
}

TEST(full_deque_discards_from_the_other_end)
{
    creel_deque *deque = counting_deque(5, 3);
    REQUIRE_HOLDS(deque, "[3, 4, 5]");
    REQUIRE_OK(creel_deque_push_front(deque, INT(2)));
    REQUIRE_HOLDS(deque, "[2, 3, 4]");
    creel_deque_destroy(deque);
}

TEST(rotate_takes_any_number_of_steps)
{
    creel_deque *deque = counting_deque(5, SIZE_MAX);
    REQUIRE_OK(creel_deque_rotate(deque, 2));
    REQUIRE_HOLDS(deque, "[4, 5, 1, 2, 3]");
    REQUIRE_OK(creel_deque_rotate(deque, -13));
    REQUIRE_HOLDS(deque, "[2, 3, 4, 5, 1]");
    /* These two sum to -1. */
    REQUIRE_OK(creel_deque_rotate(deque, PTRDIFF_MIN));
    REQUIRE_OK(creel_deque_rotate(deque, PTRDIFF_MAX));
    REQUIRE_HOLDS(deque, "[3, 4, 5, 1, 2]");
    creel_deque_destroy(deque);
}

TEST(empty_deque_answers_every_call)
{
    creel_deque *deque = counting_deque(0, 0);
    int item = 99;
    REQUIRE_STATUS(creel_deque_pop_back(deque, &item), CREEL_EMPTY);
    REQUIRE_STATUS(creel_deque_pop_front(deque, &item), CREEL_EMPTY);
    REQUIRE_STATUS(creel_deque_get(deque, -1, &item), CREEL_RANGE);
    REQUIRE_EQ(item, 99);
    REQUIRE_OK(creel_deque_rotate(deque, 3));
    REQUIRE_OK(creel_deque_clear(deque));
    REQUIRE_HOLDS(deque, "[]");
    creel_deque_destroy(deque);
}

TEST(null_deque_is_invalid)
{
    int item = 0;
    creel_snapshot *snapshot;
    REQUIRE_INVALID(creel_deque_create(NULL, &creel_type_int, 0));
    REQUIRE_INVALID(creel_deque_push_back(NULL, &item));
    REQUIRE_INVALID(creel_deque_push_front(NULL, &item));
    REQUIRE_INVALID(creel_deque_pop_back(NULL, &item));
    REQUIRE_INVALID(creel_deque_pop_front(NULL, &item));
    REQUIRE_INVALID(creel_deque_get(NULL, 0, &item));
    REQUIRE_INVALID(creel_deque_rotate(NULL, 1));
    REQUIRE_INVALID(creel_deque_clear(NULL));
    REQUIRE_INVALID(creel_deque_snapshot(NULL, &snapshot));
    REQUIRE_EQ(creel_deque_size(NULL), 0);
    REQUIRE(creel_deque_get_lock(NULL) == NULL);
    creel_deque_destroy(NULL);
}

TEST(bad_arguments_leave_a_deque_unchanged)
{
    creel_deque *deque = counting_deque(2, 2);
    REQUIRE_INVALID(creel_deque_push_back(deque, NULL));
    REQUIRE_INVALID(creel_deque_push_front(deque, NULL));
    REQUIRE_INVALID(creel_deque_get(deque, 0, NULL));
    REQUIRE_INVALID(creel_deque_snapshot(deque, NULL));
    REQUIRE_STATUS(creel_deque_get(deque, PTRDIFF_MAX, INT(0)), CREEL_RANGE);
    REQUIRE_STATUS(creel_deque_get(deque, PTRDIFF_MIN, INT(0)), CREEL_RANGE);
    REQUIRE_HOLDS(deque, "[1, 2]");
    creel_deque_destroy(deque);
}

/* Even threads add one to the front item, in two calls under the lock. Odd ones rotate, without it. */
static void increment_or_rotate(size_t index, void *deque)
{
    for (size_t i = 0; i < test_scale(10000, 100); i++) {
        if (index % 2 == 1) {
            REQUIRE_OK(creel_deque_rotate(deque, 1));
            REQUIRE_EQ(creel_deque_size(deque), 2);
            continue;
        }
        int item;
        REQUIRE_OK(creel_lock_acquire(creel_deque_get_lock(deque), CREEL_FOREVER));
        REQUIRE_OK(creel_deque_pop_front(deque, &item));
        REQUIRE_OK(creel_deque_push_front(deque, INT(item + 1)));
        REQUIRE_OK(creel_lock_release(creel_deque_get_lock(deque)));
    }
}

TEST(deques_lock_makes_several_calls_one_step)
{
    creel_deque *deque = counting_deque(2, 0);
    test_run_threads(4, increment_or_rotate, deque);
    int front;
    int back;
    REQUIRE_OK(creel_deque_pop_front(deque, &front));
    REQUIRE_OK(creel_deque_pop_back(deque, &back));
    REQUIRE_EQ(front + back, 1 + 2 + 2 * test_scale(10000, 100));
    creel_deque_destroy(deque);
}
