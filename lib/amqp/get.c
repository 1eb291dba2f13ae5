/* The calls that the receiver serves: gets, verdicts and sync. receiver.h has the design. */
#include "amqp/receiver.h"

#include <creel/event.h>
#include <stdlib.h>

/* A get whose wait has ended stays for the broker's answer, until that has been awaited for this long. */
static const int64_t answer_time = 2 * CREEL_SECOND;

/* A get or a sync that is under way. */
typedef struct receiver_call {
    creel_amqp_receiver *receiver;
    bool is_getter, is_asker;
    uint64_t target; /* the first request whose answer is news to a get, or the dones that a sync waits for */
} receiver_call;

/* Unlocks too. It is also the cleanup handler of a cancelled call. */
static void end_receiver_call(void *arg)
{
    const receiver_call *call = arg;
    creel_amqp_receiver *receiver = call->receiver;
    receiver->getter_count -= call->is_getter;
    receiver->asker_count -= call->is_asker;
    if (receiver->asker_count == 0)
        receiver->needs_answer = false;
    const bool has_others = receiver->getter_count + receiver->asker_count > 0;
    if (has_others)
        creel_amqp_receiver_notify_locked(receiver);
    creel_lock_release(receiver->link.lock);
    if (has_others)
        creel_amqp_wake(&receiver->link.waker);
}

static creel_status await_receiver_locked(receiver_call *call, bool (*ready)(void *call), int64_t deadline)
{
    volatile creel_status status;
    pthread_cleanup_push(end_receiver_call, call);
    status = creel_cond_wait_for(call->receiver->link.changed, ready, call, creel_until(deadline));
    pthread_cleanup_pop(false);
    return status;
}

static void become_asker_locked(receiver_call *call)
{
    call->receiver->asker_count += !call->is_asker;
    call->is_asker = true;
}

static void request_answer_locked(receiver_call *call)
{
    become_asker_locked(call);
    call->receiver->needs_answer = true;
    creel_amqp_wake(&call->receiver->link.waker);
}

static bool has_message_or_refusal(void *arg)
{
    const creel_amqp_receiver *receiver = ((const receiver_call *)arg)->receiver;
    return creel_amqp_inbox_can_take(&receiver->inbox) || receiver->link.refusal.status != CREEL_OK;
}

/* The last get must not leave while a message may be on its way, or that would be held untried. */
static bool may_leave(void *arg)
{
    const creel_amqp_receiver *receiver = ((const receiver_call *)arg)->receiver;
    return has_message_or_refusal(arg) || receiver->request != CREEL_AMQP_FETCH || receiver->getter_count > 1;
}

static bool has_last_word(void *arg)
{
    const receiver_call *call = arg;
    return has_message_or_refusal(arg) || (call->receiver->last_empty >= call->target && may_leave(arg));
}

static int64_t answer_deadline_locked(const creel_amqp_receiver *receiver)
{
    return creel_earlier(receiver->silent_since, creel_now()) + answer_time;
}

/* Gives the get's status, in case there is neither a message nor a refusal. */
static creel_status await_message_locked(receiver_call *call, int64_t deadline)
{
    creel_amqp_receiver *receiver = call->receiver;
    if (creel_stop_requested())
        return CREEL_CANCELLED;
    if (!receiver->is_wanted) {
        receiver->is_wanted = true;
        receiver->silent_since = creel_now();
    }
    creel_status status = CREEL_TIMEOUT;
    if (!creel_has_passed(deadline)) {
        receiver->next_poll_at = CREEL_PAST;
        creel_amqp_wake(&receiver->link.waker);
        status = await_receiver_locked(call, has_message_or_refusal, deadline);
    }
    /* Silence may be an outage, so only the broker can say that the queue is empty. */
    if (status == CREEL_TIMEOUT) {
        call->target = receiver->last_request + 1;
        request_answer_locked(call);
        status = await_receiver_locked(call, has_last_word, answer_deadline_locked(receiver));
    }
    if (status == CREEL_CANCELLED) {
        become_asker_locked(call);
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        creel_event *stop = creel_stop_on(NULL);
        await_receiver_locked(call, may_leave, answer_deadline_locked(receiver));
        creel_stop_on(stop);
        pthread_setcancelstate(cancel_state, &cancel_state);
    }
    return status == CREEL_OK ? CREEL_EMPTY : status;
}

creel_status creel_amqp_receiver_get(creel_amqp_receiver *receiver, void *buffer, size_t buffer_size,
                                     creel_receipt *receipt, creel_timeout timeout)
{
    const int64_t deadline = creel_deadline(timeout);
    receiver_call call = {.receiver = receiver, .is_getter = true};
    creel_amqp_lock(receiver->link.lock);
    receiver->getter_count++;
    const creel_status waited =
        has_message_or_refusal(&call) ? CREEL_OK : await_message_locked(&call, deadline);
    creel_amqp_refusal outcome = receiver->link.refusal;
    creel_amqp_message *message = NULL;
    if (creel_amqp_inbox_can_take(&receiver->inbox)) {
        message = creel_amqp_inbox_take(&receiver->inbox, buffer_size, receipt);
        outcome.status = message ? CREEL_OK : CREEL_TOO_BIG;
    } else if (outcome.status == CREEL_OK) {
        outcome.status = waited;
    }
    end_receiver_call(&call);

    if (message && message->size > 0)
        memcpy(buffer, message->body, message->size);
    free(message);
    return creel_amqp_status_of(outcome);
}

creel_status creel_amqp_receiver_settle(creel_amqp_receiver *receiver, const creel_receipt *receipt,
                                        creel_amqp_verdict verdict, int64_t due)
{
    creel_status status = CREEL_OK;
    creel_amqp_lock(receiver->link.lock);
    creel_amqp_slot *slot = creel_amqp_inbox_find(&receiver->inbox, receipt);
    if (!slot)
        status = CREEL_NOT_OWNER;
    else if (verdict == CREEL_AMQP_PUT_BACK && !receiver->can_put_back)
        status = CREEL_UNSUPPORTED;
    else
        creel_amqp_inbox_settle(&receiver->inbox, slot, verdict, due);
    creel_lock_release(receiver->link.lock);
    if (status == CREEL_OK)
        creel_amqp_wake(&receiver->link.waker);
    return status;
}

static bool are_dones_resolved(void *arg)
{
    const receiver_call *call = arg;
    return call->receiver->dones_resolved >= call->target;
}

creel_status creel_amqp_receiver_sync(creel_amqp_receiver *receiver)
{
    creel_amqp_lock(receiver->link.lock);
    receiver_call call = {.receiver = receiver, .target = receiver->inbox.done_count};
    const uint64_t known_losses = receiver->reported_loss_count;
    creel_status status = CREEL_OK;
    if (!are_dones_resolved(&call)) {
        request_answer_locked(&call);
        status = await_receiver_locked(&call, are_dones_resolved, CREEL_NEVER);
    }
    if (status == CREEL_OK && receiver->loss_count != known_losses) {
        receiver->reported_loss_count = receiver->loss_count;
        status = CREEL_UNCONFIRMED;
    }
    end_receiver_call(&call);
    return status;
}

void creel_amqp_receiver_get_stats(creel_amqp_receiver *receiver, creel_mailbox_stats *stats)
{
    creel_amqp_lock(receiver->link.lock);
    stats->done = receiver->inbox.done_count;
    stats->taken = receiver->inbox.taken_count;
    creel_lock_release(receiver->link.lock);
}
