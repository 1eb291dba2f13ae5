#include "queue/fixture.h"

#include <stddef.h>
#include <string.h>

TEST(queue_refuses_options_that_contradict_its_order)
{
    const creel_queue_options refused[] = {
        {.order = (creel_order)ORDERS},
        {.order = (creel_order)-1},
        {.order = CREEL_FIFO, .compare = creel_type_int.compare},
        {.order = CREEL_LIFO, .compare = creel_type_int.compare},
        {.order = CREEL_PRIORITY, .capacity = 1, .drop_oldest = true},
        {.order = CREEL_DELAYED, .capacity = 1, .drop_oldest = true},
    };
    creel_queue *queue = NULL;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        REQUIRE_INVALID(creel_queue_create(&queue, &creel_type_int, &refused[i]));
    REQUIRE(queue == NULL);
}

TEST(null_queue_is_invalid)
{
    int item = 0;
    size_t done;
    creel_queue_stats stats;
    REQUIRE_INVALID(creel_queue_create(NULL, &creel_type_int, NULL));
    REQUIRE_INVALID(creel_queue_put(NULL, &item, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_put_priority(NULL, &item, 0, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_put_delayed(NULL, &item, CREEL_NOWAIT, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_put_many(NULL, &item, 1, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get(NULL, &item, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_many(NULL, &item, 1, &done, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_peek(NULL, &item));
    REQUIRE_INVALID(creel_queue_task_done(NULL, 1));
    REQUIRE_INVALID(creel_queue_join(NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_close(NULL));
    REQUIRE_INVALID(creel_queue_clear(NULL));
    REQUIRE_INVALID(creel_queue_remove_if(NULL, test_always, NULL, NULL));
    REQUIRE_INVALID(creel_queue_resize(NULL, 1));
    REQUIRE_INVALID(creel_queue_get_stats(NULL, &stats));
    REQUIRE_INVALID(creel_queue_fd(NULL, CREEL_CAN_GET, &item));
    REQUIRE_EQ(creel_queue_size(NULL), 0);
    creel_queue_destroy(NULL);
}

TEST_EACH(bad_arguments_leave_a_queue_unchanged, ORDERS)
{
    creel_queue *queue = queue_of_ints(_i, 0);
    queue_put_range(queue, 7, 7);
    int item = 0;
    size_t done;
    REQUIRE_INVALID(creel_queue_put(queue, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_put_priority(queue, _i == CREEL_PRIORITY ? NULL : &item, 0, CREEL_FOREVER));
    REQUIRE_INVALID(
        creel_queue_put_delayed(queue, _i == CREEL_DELAYED ? NULL : &item, CREEL_NOWAIT, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_put_many(queue, NULL, 1, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_many(queue, NULL, 1, &done, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_many(queue, &item, 0, &done, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_get_many(queue, &item, 1, NULL, CREEL_FOREVER));
    REQUIRE_INVALID(creel_queue_peek(queue, NULL));
    REQUIRE_INVALID(creel_queue_remove_if(queue, NULL, NULL, NULL));
    REQUIRE_INVALID(creel_queue_get_stats(queue, NULL));
    REQUIRE_INVALID(creel_queue_fd(queue, CREEL_CAN_GET, NULL));
    REQUIRE_INVALID(creel_queue_fd(queue, (creel_readiness)2, &item));
    REQUIRE_YIELDS(queue, 7);
    creel_queue_destroy(queue);
}

TEST_EACH(empty_and_overflowing_batches_move_nothing, ORDERS)
{
    const size_t overflowing = SIZE_MAX / sizeof(int) + 1;
    creel_queue *queue = queue_of_ints(_i, 1);
    queue_put_range(queue, 7, 7);
    size_t done[3] = {99, 99, 99};
    REQUIRE_OK(creel_queue_put_many(queue, NULL, 0, &done[0], CREEL_FOREVER));
    REQUIRE_STATUS(creel_queue_put_many(queue, INT(0), overflowing, &done[1], CREEL_FOREVER), CREEL_TOO_BIG);
    REQUIRE_STATUS(creel_queue_get_many(queue, INT(0), overflowing, &done[2], CREEL_FOREVER), CREEL_TOO_BIG);
    for (size_t i = 0; i < COUNT_OF(done); i++)
        REQUIRE_EQ(done[i], 0);
    REQUIRE_YIELDS(queue, 7);
    creel_queue_destroy(queue);
}

TEST(queue_options_of_another_size_are_padded_or_checked)
{
    struct {
        creel_queue_options known;
        size_t future;
    } options;
    memset(&options, 0, sizeof options);
    options.known.capacity = 5;
    creel_queue *queue;
    REQUIRE_OK(creel_queue_create_sized(&queue, &creel_type_int, &options.known, sizeof options));
    REQUIRE_EQ(queue_stats(queue).capacity, 5);
    creel_queue_destroy(queue);

    options.future = 1;
    REQUIRE_INVALID(creel_queue_create_sized(&queue, &creel_type_int, &options.known, sizeof options));
    REQUIRE_OK(creel_queue_create_sized(&queue, &creel_type_int, &options.known,
                                        offsetof(creel_queue_options, capacity)));
    REQUIRE_EQ(queue_stats(queue).capacity, 0);
    creel_queue_destroy(queue);
}

TEST(queue_stats_of_another_size_are_cut_or_zeroed)
{
    creel_queue *queue = queue_of_ints(CREEL_FIFO, 0);
    queue_put_range(queue, 1, 3);
    struct {
        creel_queue_stats known;
        size_t future;
    } stats = {.known.taken = 99, .future = 99};
    REQUIRE_OK(creel_queue_get_stats_sized(queue, &stats.known, offsetof(creel_queue_stats, taken)));
    REQUIRE_EQ(stats.known.put, 3);
    REQUIRE_EQ(stats.known.taken, 99);
    REQUIRE_OK(creel_queue_get_stats_sized(queue, &stats.known, sizeof stats));
    REQUIRE_EQ(stats.known.taken, 0);
    REQUIRE_EQ(stats.future, 0);
    creel_queue_destroy(queue);
}
