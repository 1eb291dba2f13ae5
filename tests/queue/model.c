/* Seeded random calls on a queue and on a plain array, which must agree after each one. */
#include "queue/fixture.h"

#include <string.h>

enum { MAX_SIZE = 400, MAX_BATCH = 24, NONE = -1 };

struct model {
    creel_queue *queue;
    creel_queue_options options;
    struct entry {
        int value;
        int64_t rank;                /* the priority or the due time */
    } entries[MAX_SIZE + MAX_BATCH]; /* in order of arrival */
    creel_queue_stats stats;
    uint64_t done;
    uint64_t random;
};

static size_t draw(struct model *model, size_t bound)
{
    return test_random(&model->random, bound);
}

static void remove_entry(struct model *model, size_t index)
{
    model->stats.size--;
    memmove(&model->entries[index], &model->entries[index + 1],
            (model->stats.size - index) * sizeof(struct entry));
}

static bool is_full(const struct model *model)
{
    return model->stats.capacity > 0 && model->stats.size >= model->stats.capacity;
}

static creel_status model_put(struct model *model, int value, int64_t rank)
{
    if (model->stats.closed)
        return CREEL_CLOSED;
    if (is_full(model)) {
        if (!model->options.drop_oldest)
            return CREEL_FULL;
        remove_entry(model, 0);
        model->stats.discarded++;
    }
    model->entries[model->stats.size++] = (struct entry){value, rank};
    model->stats.put++;
    return CREEL_OK;
}

static creel_status model_next(const struct model *model, size_t *next)
{
    if (model->stats.size == 0)
        return model->stats.closed ? CREEL_CLOSED : CREEL_EMPTY;
    *next = model->options.order == CREEL_LIFO ? model->stats.size - 1 : 0;
    for (size_t i = 0; i < model->stats.size; i++)
        if (model->entries[i].rank < model->entries[*next].rank)
            *next = i;
    return model->entries[*next].rank > creel_now() ? CREEL_EMPTY : CREEL_OK;
}

static creel_status model_get(struct model *model, int *value)
{
    size_t next = 0;
    const creel_status status = model_next(model, &next);
    if (status == CREEL_OK) {
        *value = model->entries[next].value;
        remove_entry(model, next);
        model->stats.taken++;
    }
    return status;
}

static int64_t plain_rank(const struct model *model)
{
    return model->options.order == CREEL_DELAYED ? creel_now() : 0;
}

static void step_put(struct model *model)
{
    const int value = (int)draw(model, 1000000);
    int *item = test_owned_new(value);
    int64_t rank = plain_rank(model);
    creel_status status;
    if (model->options.order == CREEL_PRIORITY) {
        rank = (int64_t)draw(model, 9) - 4;
        status = creel_queue_put_priority(model->queue, &item, rank, CREEL_NOWAIT);
    } else if (model->options.order == CREEL_DELAYED) {
        rank += (int64_t)draw(model, 40);
        status = creel_queue_put_delayed(model->queue, &item, creel_until(rank), CREEL_NOWAIT);
    } else {
        status = creel_queue_put(model->queue, &item, CREEL_NOWAIT);
    }
    REQUIRE_STATUS(status, model_put(model, value, rank));
    if (status != CREEL_OK)
        test_owned_take(item);
}

static void step_put_many(struct model *model)
{
    const size_t count = 1 + draw(model, MAX_BATCH);
    int *items[MAX_BATCH];
    creel_status expected = CREEL_OK;
    size_t accepted = 0;
    for (size_t i = 0; i < count; i++) {
        items[i] = test_owned_new((int)draw(model, 1000000));
        expected = model_put(model, *items[i], plain_rank(model));
        accepted += expected == CREEL_OK;
    }
    size_t done;
    REQUIRE_STATUS(creel_queue_put_many(model->queue, items, count, &done, CREEL_NOWAIT), expected);
    REQUIRE_EQ(done, accepted);
    for (size_t i = accepted; i < count; i++)
        test_owned_take(items[i]);
}

static void step_get(struct model *model)
{
    int value = NONE;
    int *item = NULL;
    REQUIRE_STATUS(creel_queue_get(model->queue, &item, CREEL_NOWAIT), model_get(model, &value));
    REQUIRE_EQ(item ? test_owned_take(item) : NONE, value);
}

static void step_get_many(struct model *model)
{
    const size_t max = 1 + draw(model, MAX_BATCH);
    int *items[MAX_BATCH];
    size_t next;
    size_t done;
    REQUIRE_STATUS(creel_queue_get_many(model->queue, items, max, &done, CREEL_NOWAIT),
                   model_next(model, &next));
    size_t taken = 0;
    for (int value; taken < max && model_get(model, &value) == CREEL_OK; taken++) {
        REQUIRE(taken < done);
        REQUIRE_EQ(test_owned_take(items[taken]), value);
    }
    REQUIRE_EQ(done, taken);
}

static void step_peek(struct model *model)
{
    size_t next = 0;
    int *item = NULL;
    REQUIRE_STATUS(creel_queue_peek(model->queue, &item), model_next(model, &next));
    if (item)
        REQUIRE_EQ(test_owned_take(item), model->entries[next].value);
}

static void step_task_done(struct model *model)
{
    const size_t outstanding = (size_t)(model->stats.taken - model->done);
    const size_t count = draw(model, outstanding + 2);
    REQUIRE_STATUS(creel_queue_task_done(model->queue, count), count > outstanding ? CREEL_RANGE : CREEL_OK);
    if (count <= outstanding)
        model->done += count;
}

static bool is_multiple(const void *item, void *divisor)
{
    return **(int *const *)item % *(int *)divisor == 0;
}

static void step_remove_if(struct model *model)
{
    int divisor = 2 + (int)draw(model, 40);
    const size_t before = model->stats.size;
    for (size_t i = before; i-- > 0;)
        if (model->entries[i].value % divisor == 0)
            remove_entry(model, i);
    size_t removed;
    REQUIRE_OK(creel_queue_remove_if(model->queue, is_multiple, &divisor, &removed));
    REQUIRE_EQ(removed, before - model->stats.size);
    model->stats.discarded += removed;
}

static void step_clear(struct model *model)
{
    REQUIRE_OK(creel_queue_clear(model->queue));
    model->stats.discarded += model->stats.size;
    model->stats.size = 0;
}

static void step_resize(struct model *model)
{
    model->stats.capacity = draw(model, 3) ? draw(model, 80) : 0;
    REQUIRE_OK(creel_queue_resize(model->queue, model->stats.capacity));
}

static void take_step(struct model *model)
{
    static void (*const steps[])(struct model *) = {step_put,      step_put,       step_put_many,
                                                    step_put_many, step_get,       step_get_many,
                                                    step_peek,     step_task_done, step_remove_if};
    if (model->stats.size >= MAX_SIZE || draw(model, 200) == 0)
        step_clear(model);
    else if (draw(model, 50) == 0)
        step_resize(model);
    else
        steps[draw(model, COUNT_OF(steps))](model);
}

static void compare_counts(const struct model *model)
{
    const creel_queue_stats stats = queue_stats(model->queue);
    REQUIRE_EQ(stats.put, model->stats.put);
    REQUIRE_EQ(stats.taken, model->stats.taken);
    REQUIRE_EQ(stats.discarded, model->stats.discarded);
    REQUIRE_EQ(stats.unfinished, stats.put - model->done - stats.discarded);
    REQUIRE_EQ(stats.size, model->stats.size);
    REQUIRE_EQ(stats.capacity, model->stats.capacity);
    REQUIRE_EQ(creel_queue_size(model->queue), stats.size);
    REQUIRE_EQ(test_owned_alive(), stats.size);
    REQUIRE_STATUS(creel_queue_join(model->queue, CREEL_NOWAIT), stats.unfinished ? CREEL_TIMEOUT : CREEL_OK);
}

static void compare_descriptors(const struct model *model)
{
    REQUIRE_EQ(test_is_readable(queue_fd(model->queue, CREEL_CAN_PUT), 0),
               model->stats.closed || model->options.drop_oldest || !is_full(model));
    /* A delayed queue's timer follows the kernel's clock, not the stopped one. */
    if (model->options.order != CREEL_DELAYED)
        REQUIRE_EQ(test_is_readable(queue_fd(model->queue, CREEL_CAN_GET), 0),
                   model->stats.closed || model->stats.size > 0);
}

/* Descriptors are made halfway, since a queue that has one takes other paths. */
TEST_EACH(queue_agrees_with_its_model, ORDERS + DROPPING_ORDERS)
{
    struct model model = {.options = {.order = (creel_order)(_i % ORDERS), .drop_oldest = _i >= ORDERS},
                          .random = (uint64_t)_i};
    model.queue = queue_with(&test_type_owned, model.options);
    const int64_t steps = (int64_t)test_scale(20000, 400);
    for (int64_t step = 0; step < steps; step++) {
        test_clock_stop_at(100 + step);
        if (step == steps - 100) {
            REQUIRE_OK(creel_queue_close(model.queue));
            model.stats.closed = true;
        }
        take_step(&model);
        compare_counts(&model);
        if (step > steps / 2)
            compare_descriptors(&model);
    }
    creel_queue_destroy(model.queue);
}
