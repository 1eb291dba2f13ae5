/* Seeded calls on a mailbox file, beside a model of what it holds and of the order of its deliveries. */
#include "mailbox/fixture.h"

enum { MODEL_BLOCKS = 12, MODEL_TAKEN = 4, MODEL_STEPS = 3000 };

struct delivery {
    creel_receipt receipt;
    bool goes_ahead;  /* it has been delivered only once */
    bool keeps_place; /* and was put back, so its id orders it */
};

struct model {
    creel_mailbox *mailbox;
    uint64_t put, delivered, done, used;
    struct delivery taken[MODEL_TAKEN], returned[MODEL_TAKEN];
    size_t taken_count, returned_count;
    bool is_fresh_turn;
};

static uint64_t cost_of_id(uint64_t id)
{
    return (sample_size(id) + 32 + 127) / 128 * 128;
}

static void model_put(struct model *model)
{
    if (model->used >= MODEL_BLOCKS * 128) {
        REQUIRE_STATUS(creel_mailbox_put(model->mailbox, "", 0, CREEL_NOWAIT), CREEL_FULL);
        return;
    }
    sample_put(model->mailbox, ++model->put);
    model->used += cost_of_id(model->put);
}

/* Its id is 0 if there is none. */
static struct delivery choose_next(struct model *model)
{
    size_t place = 0;
    while (place < model->returned_count && !model->returned[place].goes_ahead)
        place++;
    const bool goes_ahead = place < model->returned_count;
    const bool has_fresh =
        model->delivered < model->put && model->taken_count + model->returned_count < MODEL_TAKEN;
    if (has_fresh && !goes_ahead && (model->is_fresh_turn || model->returned_count == 0)) {
        model->is_fresh_turn = false;
        return (struct delivery){.receipt.id = ++model->delivered, .goes_ahead = true};
    }
    if (model->returned_count == 0)
        return (struct delivery){0};
    model->is_fresh_turn |= !goes_ahead;
    struct delivery *first = &model->returned[goes_ahead ? place : 0];
    const struct delivery next = {.receipt = first->receipt};
    memmove(first, first + 1, (size_t)(&model->returned[--model->returned_count] - first) * sizeof *first);
    return next;
}

static void model_get(struct model *model)
{
    struct delivery next = choose_next(model);
    if (next.receipt.id == 0) {
        REQUIRE_STATUS(try_get(model->mailbox, CREEL_NOWAIT), CREEL_EMPTY);
        return;
    }
    const uint64_t deliveries = next.receipt.deliveries + 1;
    next.receipt = sample_get(model->mailbox, next.receipt.id);
    REQUIRE_EQ(next.receipt.deliveries, deliveries);
    model->taken[model->taken_count++] = next;
}

static void model_settle(struct model *model, size_t which, size_t how)
{
    struct delivery delivery = model->taken[which];
    model->taken[which] = model->taken[--model->taken_count];
    if (how > 1) {
        REQUIRE_OK(creel_mailbox_done(model->mailbox, &delivery.receipt));
        model->done++;
        model->used -= cost_of_id(delivery.receipt.id);
        return;
    }
    REQUIRE_OK((how ? creel_mailbox_put_back : creel_mailbox_give_back)(model->mailbox, &delivery.receipt));
    delivery.receipt.deliveries -= how;
    delivery.keeps_place = how && delivery.goes_ahead;
    size_t place = model->returned_count++;
    for (const struct delivery *before; delivery.keeps_place && place > 0; place--) {
        before = &model->returned[place - 1];
        if (before->keeps_place && before->receipt.id < delivery.receipt.id)
            break;
        model->returned[place] = *before;
    }
    model->returned[place] = delivery;
}

TEST(random_calls_agree_with_a_model)
{
    struct model model = {.mailbox = open_small(MODEL_BLOCKS, MODEL_TAKEN)};
    uint64_t seed = 1;
    for (size_t step = 0; step < test_scale(MODEL_STEPS, 500); step++) {
        const size_t choice = test_random(&seed, 10);
        if (choice < 2)
            model_put(&model);
        else if (choice < 6 || model.taken_count == 0)
            model_get(&model);
        else
            model_settle(&model, test_random(&seed, model.taken_count), choice - 6);
        const creel_mailbox_stats stats = stats_of(model.mailbox);
        REQUIRE(stats.put == model.put && stats.done == model.done && stats.used == model.used);
        REQUIRE(stats.taken == model.taken_count && stats.waiting == model.put - model.done - stats.taken);
        REQUIRE_OK(creel_mailbox_check(model.mailbox, CREEL_NOWAIT));
    }
    REQUIRE(model.done > 50);
    creel_mailbox_destroy(model.mailbox);
}
