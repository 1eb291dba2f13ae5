#include "amqp/inbox.h"

#include "base/assert.h"
#include "base/compiler.h"

#include <stdlib.h>

static creel_amqp_slot *slot_at(creel_link *link)
{
    return CREEL_CONTAINER_OF(link, creel_amqp_slot, link);
}

static creel_amqp_slot *oldest_open_slot(const creel_amqp_inbox *inbox)
{
    return creel_link_is_empty(&inbox->open)
               ? NULL
               : CREEL_CONTAINER_OF(inbox->open.next, creel_amqp_slot, open_link);
}

bool creel_amqp_inbox_init(creel_amqp_inbox *inbox, size_t slot_count)
{
    inbox->slots = calloc(slot_count, sizeof *inbox->slots);
    if (!inbox->slots)
        return false;
    inbox->slot_count = slot_count;
    /* Each handle counts its serials from far away from any other's, so that it knows a foreign receipt. */
    const uint64_t seed = (uint64_t)creel_now() + (uintptr_t)inbox;
    inbox->last_serial = seed * UINT64_C(0x9e3779b97f4a7c15) >> 1;
    creel_link_init(&inbox->ready);
    creel_amqp_inbox_clear(inbox);
    return true;
}

void creel_amqp_inbox_clear(creel_amqp_inbox *inbox)
{
    for (creel_link *link = inbox->ready.next, *next; link != &inbox->ready; link = next) {
        next = link->next;
        free(CREEL_CONTAINER_OF(link, creel_amqp_message, link));
    }
    creel_link_init(&inbox->ready);
    creel_link_init(&inbox->open);
    creel_link_init(&inbox->resting);
    creel_link_init(&inbox->free);
    creel_link_init(&inbox->settled);
    for (size_t i = 0; i < inbox->slot_count; i++) {
        inbox->slots[i].serial = 0;
        creel_link_append(&inbox->free, &inbox->slots[i].link);
    }
    inbox->held_count = inbox->pushed_count = inbox->taken_count = 0;
}

void creel_amqp_inbox_add(creel_amqp_inbox *inbox, creel_amqp_message *message)
{
    creel_link_append(&inbox->ready, &message->link);
    inbox->held_count++;
    inbox->pushed_count += message->is_pushed;
}

creel_amqp_message *creel_amqp_inbox_take(creel_amqp_inbox *inbox, size_t room, creel_receipt *receipt)
{
    CREEL_ASSERT(creel_amqp_inbox_can_take(inbox));
    creel_amqp_message *message = CREEL_CONTAINER_OF(inbox->ready.next, creel_amqp_message, link);
    receipt->size = message->size;
    if (message->size > room)
        return NULL;
    creel_amqp_slot *slot = slot_at(inbox->free.next);
    creel_link_remove(&message->link);
    creel_link_remove(&slot->link);
    *slot = (creel_amqp_slot){
        .tag = message->tag, .serial = ++inbox->last_serial, .is_pushed = message->is_pushed};
    creel_link_append(&inbox->open, &slot->open_link);
    inbox->taken_count++;
    receipt->deliveries = message->deliveries;
    receipt->reserved[0] = (uint64_t)(slot - inbox->slots);
    receipt->reserved[1] = slot->serial;
    return message;
}

/* Receipts are checked here, because the broker would answer a bad one by closing the channel. */
creel_amqp_slot *creel_amqp_inbox_find(const creel_amqp_inbox *inbox, const creel_receipt *receipt)
{
    const uint64_t index = receipt->reserved[0], serial = receipt->reserved[1];
    return index < inbox->slot_count && serial != 0 && inbox->slots[index].serial == serial
               ? &inbox->slots[index]
               : NULL;
}

static void queue_verdict(creel_amqp_inbox *inbox, creel_amqp_slot *slot)
{
    creel_link_remove(&slot->open_link);
    creel_link_append(&inbox->settled, &slot->link);
}

void creel_amqp_inbox_settle(creel_amqp_inbox *inbox, creel_amqp_slot *slot, creel_amqp_verdict verdict,
                             int64_t due)
{
    CREEL_ASSERT(slot->serial != 0 && inbox->taken_count > 0);
    slot->serial = 0;
    slot->verdict = verdict;
    slot->due = due;
    inbox->taken_count--;
    inbox->done_count += verdict == CREEL_AMQP_DONE;
    if (due == CREEL_PAST) {
        queue_verdict(inbox, slot);
        return;
    }
    /* A new rest usually ends last, so its place is sought from the end. */
    creel_link *successor = &inbox->resting;
    while (successor->previous != &inbox->resting && slot_at(successor->previous)->due > due)
        successor = successor->previous;
    creel_link_append(successor, &slot->link);
}

int64_t creel_amqp_inbox_end_rests(creel_amqp_inbox *inbox, int64_t now)
{
    while (!creel_link_is_empty(&inbox->resting)) {
        creel_amqp_slot *slot = slot_at(inbox->resting.next);
        if (slot->due > now)
            return slot->due;
        creel_link_remove(&slot->link);
        queue_verdict(inbox, slot);
    }
    return CREEL_NEVER;
}

void creel_amqp_inbox_give_up(creel_amqp_inbox *inbox)
{
    creel_amqp_inbox_end_rests(inbox, CREEL_NEVER);
    for (creel_amqp_slot *slot; (slot = oldest_open_slot(inbox));)
        creel_amqp_inbox_settle(inbox, slot, CREEL_AMQP_GIVEN_BACK, CREEL_PAST);
}

/* One acknowledgement can stand for every open tag up to its own. So the dones that are older than all that
 * is still open go as one, and last, when the other verdicts among them have closed their tags. */
size_t creel_amqp_inbox_send_verdicts(creel_amqp_inbox *inbox, creel_amqp_connection *connection)
{
    const creel_amqp_slot *oldest_open = oldest_open_slot(inbox);
    amqp_basic_ack_t older = {.multiple = true};
    size_t count = 0;
    for (; !creel_link_is_empty(&inbox->settled); count++) {
        creel_amqp_slot *slot = slot_at(inbox->settled.next);
        const uint64_t tag = slot->tag;
        /* basic.reject counts as a delivery in every release of RabbitMQ, and basic.nack only before 4.3. */
        if (slot->verdict == CREEL_AMQP_GIVEN_BACK)
            creel_amqp_send(connection, AMQP_BASIC_REJECT_METHOD,
                            &(amqp_basic_reject_t){.delivery_tag = tag, .requeue = true});
        else if (slot->verdict == CREEL_AMQP_PUT_BACK)
            creel_amqp_send(connection, AMQP_BASIC_NACK_METHOD,
                            &(amqp_basic_nack_t){.delivery_tag = tag, .requeue = true});
        else if (oldest_open && tag > oldest_open->tag)
            creel_amqp_send(connection, AMQP_BASIC_ACK_METHOD, &(amqp_basic_ack_t){.delivery_tag = tag});
        else if (tag > older.delivery_tag)
            older.delivery_tag = tag;
        creel_link_remove(&slot->link);
        creel_link_append(&inbox->free, &slot->link);
        inbox->held_count--;
        inbox->pushed_count -= slot->is_pushed;
    }
    if (older.delivery_tag != 0)
        creel_amqp_send(connection, AMQP_BASIC_ACK_METHOD, &older);
    return count;
}
