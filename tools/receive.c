/* Taking messages and settling them, for get, move and work. */
#include "tool.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FIRST_ROOM = 4096, BATCH_BYTES = 1 << 20, COPY_MS = 10000 };

static bool make_room(delivery *next, size_t room)
{
    free(next->bytes);
    next->bytes = malloc(room + 1);
    next->room = next->bytes ? room : 0;
    return next->bytes != NULL;
}

creel_status receive(mailbox *box, delivery *next, creel_timeout timeout)
{
    if (!next->bytes && !make_room(next, FIRST_ROOM))
        return CREEL_NO_MEMORY;
    for (;;) {
        creel_status status =
            creel_mailbox_get(box->handle, next->bytes, next->room, &next->receipt, timeout);
        if (status == CREEL_TOO_BIG) {
            status = make_room(next, (size_t)next->receipt.size) ? CREEL_OK : CREEL_NO_MEMORY;
        } else if (status != CREEL_DAMAGED || next->receipt.deliveries == 0) {
            return status;
        } else if (box->given->discards_damaged) {
            complain(EXIT_OK, "%s: discarding message %" PRIu64 ", which is damaged", box->name,
                     next->receipt.id);
            status = creel_mailbox_done(box->handle, &next->receipt);
        } else {
            creel_mailbox_put_back(box->handle, &next->receipt);
        }
        if (status != CREEL_OK)
            return status;
    }
}

struct blockage {
    uint64_t resting, taken;
};

static bool count_blockage(const creel_message *message, void *ctx)
{
    struct blockage *blockage = ctx;
    blockage->resting += message->state == CREEL_RESTING;
    blockage->taken += message->state == CREEL_TAKEN;
    return true;
}

/* Whether messages wait that cannot be taken, because those that rest have used up the limit. */
static bool is_blocked(const mailbox *box)
{
    creel_mailbox_stats stats;
    struct blockage blockage = {0};
    return box->kind->counts_messages && creel_mailbox_get_stats(box->handle, &stats) == CREEL_OK &&
           stats.waiting + stats.taken > stats.max_taken &&
           creel_mailbox_for_each(box->handle, count_blockage, &blockage) == CREEL_OK &&
           blockage.resting > 0 && blockage.resting + blockage.taken >= stats.max_taken;
}

exit_status end_of_messages(const mailbox *box, const delivery *last, creel_status status)
{
    if ((status == CREEL_CLOSED || status == CREEL_EMPTY) && box->given->command->bit != MOVE &&
        is_blocked(box))
        return complain(
            EXIT_TIMEOUT,
            "%s: messages wait behind those that rest; 'creel-mailbox resize --max-taken' raises the limit",
            box->name);
    if (box->given->count == 0 && (status == CREEL_CLOSED || status == CREEL_EMPTY))
        return EXIT_OK;
    if (status == CREEL_DAMAGED && last->receipt.deliveries > 0)
        return complain(EXIT_DAMAGED,
                        "%s: message %" PRIu64 " is damaged; --discard-damaged goes past it, and "
                        "'creel-mailbox salvage' copies the others",
                        box->name, last->receipt.id);
    return explain(box->name, status);
}

exit_status explain_settling(mailbox *box, creel_status status)
{
    if (status != CREEL_NOT_OWNER)
        return explain(box->name, status);
    /* Going on would run the same job into the same limit, again and again. */
    if (box->was_held_too_long)
        return complain(EXIT_UNCONFIRMED,
                        "%s: a message was held for longer than the broker's consumer_timeout, and will come "
                        "again; raise that limit",
                        box->name);
    return complain(EXIT_OK, "%s: the connection was lost, so a message will come again", box->name);
}

exit_status report_done(mailbox *box, const delivery *taken)
{
    const creel_status status = creel_mailbox_done(box->handle, &taken->receipt);
    box->lost_dones += status != CREEL_OK;
    return explain_settling(box, status);
}

exit_status put_back(mailbox *box, const delivery *taken)
{
    creel_status status = creel_mailbox_put_back(box->handle, &taken->receipt);
    if (status == CREEL_UNSUPPORTED) {
        /* This broker counts every return, so a copy takes the message's place, even during a stop. */
        creel_event *stop = creel_stop_on(NULL);
        status = creel_mailbox_put(box->handle, taken->bytes, (size_t)taken->receipt.size, creel_ms(COPY_MS));
        creel_stop_on(stop);
        status = status == CREEL_OK ? creel_mailbox_done(box->handle, &taken->receipt)
                                    : creel_mailbox_give_back(box->handle, &taken->receipt);
    }
    return explain_settling(box, status);
}

exit_status confirm_dones(mailbox *box)
{
    if (!box->kind->confirms_later)
        return EXIT_OK;
    creel_event *stop = creel_stop_on(NULL);
    const creel_status status = creel_mailbox_sync(box->handle);
    creel_stop_on(stop);
    if (status == CREEL_OK && box->lost_dones == 0)
        return EXIT_OK;
    return complain(EXIT_UNCONFIRMED, "%s: some messages that were handled may come again", box->name);
}

/* Adds the messages that are there already to the first. A get that fails here fails again later. */
static size_t fill_batch(mailbox *box, delivery *batch, uint64_t most)
{
    size_t count = 1;
    for (uint64_t bytes = batch[0].receipt.size;
         count < most && bytes < BATCH_BYTES && receive(box, &batch[count], CREEL_NOWAIT) == CREEL_OK;
         count++)
        bytes += batch[count].receipt.size;
    return count;
}

/* `*singles` is set to how many it has put back. Those must not come in a batch again, because a message that
 * is put back twice loses its place. */
static exit_status pass_batch(mailbox *box, const sink *to, delivery *batch, size_t count, uint64_t *left,
                              size_t *singles)
{
    size_t safe = 0;
    exit_status status = to->take(to->ctx, batch, count, &safe);
    const size_t kept = status == EXIT_OK && safe < count ? safe : count;
    *left -= safe;
    for (size_t i = 0; i < count; i++) {
        const exit_status settled = i < safe    ? report_done(box, &batch[i])
                                    : i == kept ? EXIT_OK
                                                : put_back(box, &batch[i]);
        if (status == EXIT_OK)
            status = settled;
    }
    if (kept < count) {
        *singles = count - kept - 1;
        safe = 0;
        if (status == EXIT_OK)
            status = to->take(to->ctx, &batch[kept], 1, &safe);
        *left -= safe;
        const exit_status settled = safe > 0 ? report_done(box, &batch[kept]) : put_back(box, &batch[kept]);
        status = status == EXIT_OK ? settled : status;
    }
    /* Only the first keeps a large buffer, or each might come to have one. */
    for (size_t i = 1; i < count; i++)
        if (batch[i].room > FIRST_ROOM)
            make_room(&batch[i], FIRST_ROOM);
    return status;
}

exit_status drain(mailbox *box, const sink *to, uint64_t *left, creel_timeout timeout)
{
    const bool has_messages_to_hand = box->kind->shortest_wait == 0 || box->given->prefetch > 0;
    const size_t most = has_messages_to_hand ? to->batch : 1;
    delivery batch[LONGEST_BATCH] = {0};
    exit_status status = EXIT_OK;
    for (size_t singles = 0; status == EXIT_OK && *left > 0 && !creel_stop_requested();) {
        const creel_status received = receive(box, &batch[0], timeout);
        if (received != CREEL_OK) {
            status = end_of_messages(box, &batch[0], received);
            break;
        }
        const size_t size = singles > 0 ? 1 : most;
        singles -= singles > 0;
        status =
            pass_batch(box, to, batch, fill_batch(box, batch, size < *left ? size : *left), left, &singles);
    }
    for (size_t i = 0; i < LONGEST_BATCH; i++)
        free(batch[i].bytes);
    return status;
}
