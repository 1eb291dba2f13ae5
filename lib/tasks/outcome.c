#include "tasks/outcome.h"

#include "item/item.h"
#include "sync/nest.h"

_Static_assert(CREEL_ITEM_MAX <= UINT16_MAX, "a future keeps its value's size in 16 bits");

creel_future *creel_future_new(const creel_type *type, size_t job_size)
{
    static const creel_type no_value;
    if (!type)
        type = &no_value;
    const size_t least = job_size > 0 ? job_size : sizeof(creel_outcome);
    creel_future *future = creel_alloc(sizeof *future + (type->size > least ? type->size : least));
    if (!future)
        return NULL;
    atomic_init(&future->references, 1);
    future->copy = type->copy;
    future->drop = type->drop;
    future->type_ctx = type->ctx;
    future->size = (uint16_t)type->size;
    future->forks = (uint16_t)creel_forks;
    future->is_task = job_size > 0;
    future->is_member = false;
    atomic_init(&future->has_settled, false);
    future->state = CREEL_FUTURE_PENDING;
    creel_mutex_init(&future->mutex);
    creel_waitq_init(&future->waiters);
    future->done_calls = NULL;
    return future;
}

void creel_future_call_done(void *call)
{
    const creel_done_call *made = call;
    made->done(made->future, made->ctx);
}

void creel_future_drop_value(void *future)
{
    creel_future *owner = future;
    owner->drop(owner->storage, owner->type_ctx);
}

static void make_done_calls(creel_future *future, creel_done_call *latest)
{
    creel_done_call *call = NULL;
    while (latest) {
        creel_done_call *earlier = latest->next;
        latest->next = call;
        call = latest;
        latest = earlier;
    }
    while (call) {
        creel_done_call made = {.future = future, .done = call->done, .ctx = call->ctx}, *next = call->next;
        creel_free(call);
        creel_nest(creel_future_call_done, &made);
        call = next;
    }
}

/* Needs the mutex, or the last reference. Returns the calls that are now due. */
static creel_done_call *record_outcome(creel_future *future, creel_outcome outcome, const void *value)
{
    CREEL_ASSERT(future->state == CREEL_FUTURE_PENDING);
    if (outcome.status == CREEL_OK) {
        creel_move(future->storage, value, future->size);
        future->state = CREEL_FUTURE_VALUE;
    } else {
        memcpy(future->storage, &outcome, sizeof outcome);
        future->state = CREEL_FUTURE_FAILURE;
    }
    creel_hint_write(&future->has_settled, true);
    creel_done_call *calls = future->done_calls;
    future->done_calls = NULL;
    return calls;
}

/* The caller may only be borrowing a reference, which a waiter or a `done` then releases. So the calls are
 * made under one more. */
void creel_future_settle_and_unlock(creel_future *future, creel_outcome outcome, const void *value)
{
    CREEL_ASSERT_HELD(&future->mutex);
    creel_done_call *calls = record_outcome(future, outcome, value);
    if (calls)
        creel_refcount_retain(&future->references);
    creel_wakeups wakeups = {0};
    creel_waitq_claim_all(&future->waiters, &wakeups);
    creel_unlock_and_wake(&future->mutex, &wakeups);
    if (calls) {
        make_done_calls(future, calls);
        creel_future_release(future);
    }
}

creel_future *creel_future_retain(creel_future *future)
{
    if (future)
        creel_refcount_retain(&future->references);
    return future;
}

/* The holder of the last reference has the future to itself, and needs no lock. */
void creel_future_release(creel_future *future)
{
    if (!future || !creel_refcount_release(&future->references))
        return;
    if (future->done_calls) {
        /* It is pending, so it is cancelled. A `done` may retain it, and then it lives on. */
        creel_refcount_retain(&future->references);
        make_done_calls(future, record_outcome(future, (creel_outcome){CREEL_CANCELLED, 0}, NULL));
        if (!creel_refcount_release(&future->references))
            return;
    }
    creel_mutex_destroy(&future->mutex);
    creel_waitq_destroy(&future->waiters);
    if (future->state == CREEL_FUTURE_VALUE && future->drop)
        creel_nest(creel_future_drop_value, future);
    creel_free(future);
}
