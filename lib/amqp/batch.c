#include "amqp/batch.h"

#include <stdlib.h>

/* The bits of a message's state. With none of them, it is certainly not in the queue. */
enum { MESSAGE_IN_FLIGHT = 1, MESSAGE_CONFIRMED = 2, MESSAGE_ONCE_UNANSWERED = 4 };

creel_amqp_batch *creel_amqp_batch_new(const creel_key *messages, size_t count, int64_t deadline,
                                       creel_lock *lock)
{
    creel_amqp_batch *batch = calloc(1, sizeof *batch + count);
    if (!batch || creel_cond_create(&batch->finished, lock) != CREEL_OK) {
        free(batch);
        return NULL;
    }
    batch->messages = messages;
    batch->count = batch->end = count;
    batch->deadline = deadline;
    return batch;
}

void creel_amqp_batch_free(creel_amqp_batch *batch)
{
    creel_cond_destroy(batch->finished);
    free(batch);
}

void creel_amqp_batch_enlist(creel_amqp_batch *batch, creel_amqp_batch **first)
{
    if (batch->next)
        return;
    if (!*first) {
        *first = batch->next = batch->previous = batch;
        return;
    }
    batch->next = *first;
    batch->previous = (*first)->previous;
    batch->previous->next = batch->next->previous = batch;
}

void creel_amqp_batch_delist(creel_amqp_batch *batch, creel_amqp_batch **first)
{
    if (!batch->next)
        return;
    if (*first == batch)
        *first = batch->next == batch ? NULL : batch->next;
    batch->previous->next = batch->next;
    batch->next->previous = batch->previous;
    batch->next = batch->previous = NULL;
}

bool creel_amqp_batch_seek(creel_amqp_batch *batch)
{
    while (batch->cursor < batch->end &&
           (batch->states[batch->cursor] & (MESSAGE_IN_FLIGHT | MESSAGE_CONFIRMED)))
        batch->cursor++;
    return batch->cursor < batch->end;
}

void creel_amqp_batch_sent(creel_amqp_batch *batch)
{
    batch->states[batch->cursor++] |= MESSAGE_IN_FLIGHT;
}

bool creel_amqp_batch_is_finished(void *batch)
{
    return ((creel_amqp_batch *)batch)->confirmed >= ((creel_amqp_batch *)batch)->end;
}

static void wake_if_batch_finished(creel_amqp_batch *batch)
{
    if (creel_amqp_batch_is_finished(batch))
        creel_cond_notify_all(batch->finished);
}

void creel_amqp_batch_resolve(creel_amqp_batch *batch, size_t index, creel_amqp_outcome outcome)
{
    unsigned char *state = &batch->states[index];
    if (outcome == CREEL_AMQP_CONFIRMED) {
        *state = MESSAGE_CONFIRMED;
        while (batch->confirmed < batch->end && batch->states[batch->confirmed] == MESSAGE_CONFIRMED)
            batch->confirmed++;
        wake_if_batch_finished(batch);
        return;
    }
    *state = outcome == CREEL_AMQP_UNANSWERED ? MESSAGE_ONCE_UNANSWERED : *state & MESSAGE_ONCE_UNANSWERED;
    if (index < batch->cursor)
        batch->cursor = index;
}

void creel_amqp_batch_fail_at(creel_amqp_batch *batch, size_t index, creel_amqp_refusal failure)
{
    if (index >= batch->end)
        return;
    batch->end = index;
    batch->failure = failure;
    wake_if_batch_finished(batch);
}

void creel_amqp_batch_refuse_size(creel_amqp_batch *batch, size_t index, size_t limit)
{
    batch->size_limit = limit;
    creel_amqp_batch_fail_at(batch, index, (creel_amqp_refusal){CREEL_TOO_BIG, 0});
}

bool creel_amqp_batch_is_in_doubt(const creel_amqp_batch *batch)
{
    for (size_t i = batch->confirmed; i < batch->count; i++)
        if (batch->states[i] != 0)
            return true;
    return false;
}
