/* The get command, and what it shares with work. */
#include "tool.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_ROOM = 4096 };

/* One byte more than `room` is kept for a delimiter. */
static bool make_room(delivery *next, size_t room)
{
    free(next->bytes);
    next->bytes = malloc(room + 1);
    next->room = next->bytes ? room : 0;
    return next->bytes != NULL;
}

creel_status receive(creel_mailbox *mailbox, const settings *given, delivery *next)
{
    if (!next->bytes && !make_room(next, FIRST_ROOM))
        return CREEL_NO_MEMORY;
    for (;;) {
        creel_status status =
            creel_mailbox_get(mailbox, next->bytes, next->room, &next->receipt, given->timeout);
        if (status == CREEL_TOO_BIG) {
            status = make_room(next, (size_t)next->receipt.size) ? CREEL_OK : CREEL_NO_MEMORY;
        } else if (status == CREEL_DAMAGED && next->receipt.deliveries > 0 && given->discards_damaged) {
            complain(EXIT_OK, "%s: discarding message %" PRIu64 ", which is damaged", given->name,
                     next->receipt.id);
            status = creel_mailbox_done(mailbox, &next->receipt);
        } else {
            return status;
        }
        if (status != CREEL_OK)
            return status;
    }
}

exit_status end_of_messages(const settings *given, const delivery *last, creel_status status)
{
    if (given->count == 0 && (status == CREEL_CLOSED || status == CREEL_EMPTY))
        return EXIT_OK;
    if (status == CREEL_DAMAGED && last->receipt.deliveries > 0)
        return complain(EXIT_DAMAGED, "%s: message %" PRIu64 " is damaged; --discard-damaged goes past it",
                        given->name, last->receipt.id);
    return explain(given->name, status);
}

exit_status settle(creel_mailbox *mailbox, const settings *given, const delivery *taken, bool is_done)
{
    const creel_status status = is_done ? creel_mailbox_done(mailbox, &taken->receipt)
                                        : creel_mailbox_give_back(mailbox, &taken->receipt);
    if (status == CREEL_NOT_OWNER && given->uses_broker)
        return complain(EXIT_OK, "%s: the connection was lost, so a message will come again", given->name);
    return explain(given->name, status);
}

bool write_all(int fd, const char *bytes, size_t size)
{
    for (size_t at = 0; at < size;) {
        const ssize_t written = write(fd, bytes + at, size - at);
        if (written < 0)
            return false;
        at += (size_t)written;
    }
    return true;
}

static exit_status write_message(const settings *given, delivery *taken)
{
    size_t size = (size_t)taken->receipt.size;
    if (given->framing != FRAME_WHOLE) {
        const char delimiter = given->framing == FRAME_LINES ? '\n' : '\0';
        if (memchr(taken->bytes, delimiter, size))
            return complain(EXIT_FRAMING, "%s: the next message holds a %s, and would read as two; use %s",
                            given->name, delimiter ? "newline" : "NUL",
                            delimiter ? "--null or --whole" : "--whole");
        taken->bytes[size++] = delimiter;
    }
    if (!write_all(STDOUT_FILENO, taken->bytes, size))
        return complain(EXIT_SYSTEM, "standard output: %s", strerror(errno));
    return EXIT_OK;
}

/* A message that is not written comes back when the handle is destroyed. */
exit_status run_get(creel_mailbox *mailbox, const settings *given)
{
    signal(SIGPIPE, SIG_IGN); /* so that a broker still hears of the messages that were written */
    delivery next = {0};
    exit_status status = EXIT_OK;
    for (uint64_t n = 0; status == EXIT_OK && (given->count == 0 || n < given->count); n++) {
        const creel_status received = receive(mailbox, given, &next);
        if (received != CREEL_OK) {
            status = end_of_messages(given, &next, received);
            break;
        }
        status = write_message(given, &next);
        if (status == EXIT_OK)
            status = settle(mailbox, given, &next, true);
    }
    free(next.bytes);
    return status;
}
