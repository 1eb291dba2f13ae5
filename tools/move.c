/* The move command. A message is in the second mailbox for good before it is done in the first, so a death
 * in between leaves it in both. */
#include "tool.h"

#include <inttypes.h>

/* A message that was put just after the last get is given this long to be seen. */
#define SECOND_LOOK (100 * CREEL_MILLISECOND)

static exit_status put_batch(void *ctx, delivery *batch, size_t count, size_t *safe)
{
    const mailbox *to = ctx;
    creel_key bodies[LONGEST_BATCH] = {0};
    for (size_t i = 0; i < count; i++)
        bodies[i] = body_of(&batch[i]);
    /* It waits for room with only one message in hand, because a kill costs each a delivery. */
    const bool may_wait = count == 1 || to->kind->shortest_wait > 0;
    const creel_timeout timeout = may_wait ? timeout_for(to) : CREEL_NOWAIT;
    const creel_status status = put_for_good(to, bodies, count, safe, timeout);
    if (status == CREEL_FULL && !may_wait)
        return EXIT_OK;
    if (status == CREEL_TOO_BIG)
        return complain(EXIT_TOO_BIG,
                        "%s: message %" PRIu64 " has %zu bytes, which is past this mailbox's limit", to->name,
                        batch[*safe].receipt.id, bodies[*safe].size);
    return explain(to->name, status);
}

/* Moves no more than were there at the start, so that it ends even if others keep putting. */
static exit_status move_counted(mailbox *from, const sink *to)
{
    creel_mailbox_stats stats;
    exit_status status = explain(from->name, creel_mailbox_get_stats(from->handle, &stats));
    if (status != EXIT_OK)
        return status;
    const creel_timeout given = from->given->timeout;
    creel_timeout timeout = CREEL_NOWAIT;
    for (uint64_t left = stats.waiting + stats.taken;;) {
        const uint64_t before = left;
        status = drain(from, to, &left, timeout);
        if (status != EXIT_OK || left == 0 || creel_stop_requested())
            return status;
        status = explain(from->name, creel_mailbox_get_stats(from->handle, &stats));
        if (status != EXIT_OK || stats.waiting == 0)
            return status;
        if (left == before && timeout.ns > 0)
            return complain(EXIT_TIMEOUT,
                            "%s: messages not moved, as they are resting or past the limit on those taken: "
                            "%" PRIu64 "; --timeout waits for them",
                            from->name, stats.waiting);
        timeout = given.absolute || given.ns < SECOND_LOOK ? creel_ns(SECOND_LOOK) : given;
    }
}

exit_status run_move(mailbox *from)
{
    mailbox to = mailbox_named(from->given->to, from->given->kind_of_to, from->given);
    if (to.kind == from->kind &&
        (from->fd >= 0 ? is_file_at(from->fd, to.name) : strcmp(from->name, to.name) == 0))
        return complain(EXIT_USAGE, "move needs two different mailboxes");
    exit_status status = to.kind->open(&to, CREEL_OPEN_ONLY);
    const sink into = {put_batch, &to, LONGEST_BATCH};
    uint64_t no_limit = UINT64_MAX;
    if (status == EXIT_OK)
        status = from->kind->counts_messages
                     ? move_counted(from, &into)
                     : drain(from, &into, &no_limit, creel_ns(from->kind->shortest_wait));
    close_mailbox(&to);
    return status;
}
