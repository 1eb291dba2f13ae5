/* The put command. Whatever has been read is put before more is awaited, so a slow writer's messages do not
 * linger, and a fast one's go in batches. */
#include "tool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BATCH = 256,
    READ_SIZE = 65536,
    MAX_MESSAGE_OFFSET = 40,
    BROKER_MAX_MESSAGE = 512 << 20, /* no RabbitMQ takes more */
    LINE_EXTRAS = 4                 /* a byte order mark and a carriage return, which are not put */
};

struct putter {
    creel_mailbox *mailbox;
    const settings *given;
    const char *unit; /* what a message is called in diagnostics */
    size_t max_message;
    uint64_t met, put; /* records so far, blank lines included; and messages that are in */

    creel_key batch[BATCH];
    uint64_t numbers[BATCH];
    size_t count;
};

/* Says where to start again. */
static exit_status stop_at(const struct putter *putter, uint64_t number, exit_status status)
{
    return complain(status, "stopped at %s %" PRIu64 "; messages put before it: %" PRIu64, putter->unit,
                    number, putter->put);
}

static exit_status put_batch(struct putter *putter)
{
    if (putter->count == 0)
        return EXIT_OK;
    size_t done;
    const creel_status status =
        creel_mailbox_put_many(putter->mailbox, putter->batch, putter->count, &done, putter->given->timeout);
    putter->put += done;
    putter->count = 0;
    return status == CREEL_OK ? EXIT_OK
                              : stop_at(putter, putter->numbers[done], explain(putter->given->name, status));
}

/* Why a line cannot be told to be one message, or NULL. */
static const char *fault_in_line(creel_key line)
{
    if (memchr(line.data, '\0', line.size))
        return "a NUL byte, so the input is UTF-16 or is not text";
    if (memchr(line.data, '\r', line.size))
        return "a carriage return with no newline after it";
    return NULL;
}

static creel_key trim_line(const char *bytes, size_t size, bool is_first)
{
    const size_t start = is_first && size >= 3 && memcmp(bytes, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    return creel_bytes(bytes + start, size - start - (size > start && bytes[size - 1] == '\r'));
}

static exit_status add_record(struct putter *putter, const char *bytes, size_t size, bool is_line)
{
    const uint64_t number = ++putter->met;
    const creel_key message = is_line ? trim_line(bytes, size, number == 1) : creel_bytes(bytes, size);
    if (is_line && message.size == 0)
        return EXIT_OK;
    const char *fault = is_line ? fault_in_line(message) : NULL;
    if (!fault && message.size <= putter->max_message) {
        putter->numbers[putter->count] = number;
        putter->batch[putter->count++] = message;
        return putter->count == BATCH ? put_batch(putter) : EXIT_OK;
    }

    exit_status status = put_batch(putter);
    if (status != EXIT_OK)
        return status;
    if (fault)
        status = complain(EXIT_FRAMING, "line %" PRIu64 " has %s; convert it, or use --null or --whole",
                          number, fault);
    else
        status = complain(EXIT_TOO_BIG, "%s: a message is longer than the limit of %zu bytes",
                          putter->given->name, putter->max_message);
    return stop_at(putter, number, status);
}

struct input {
    char *bytes; /* the start of a record whose end has yet to be read, and then room to read into */
    size_t size, room;
};

/* Puts every record that the last `fresh` bytes complete, and keeps the rest. */
static exit_status put_complete_records(struct putter *putter, struct input *input, size_t fresh)
{
    const framing frame = putter->given->framing;
    if (frame == FRAME_WHOLE)
        return EXIT_OK;
    const char *start = input->bytes, *limit = input->bytes + input->size;
    exit_status status = EXIT_OK;
    for (const char *from = limit - fresh, *end;
         status == EXIT_OK &&
         (end = memchr(from, frame == FRAME_LINES ? '\n' : '\0', (size_t)(limit - from)));
         start = from = end + 1)
        status = add_record(putter, start, (size_t)(end - start), frame == FRAME_LINES);
    if (status == EXIT_OK)
        status = put_batch(putter);
    input->size = (size_t)(limit - start);
    if (start != input->bytes)
        memmove(input->bytes, start, input->size);
    return status;
}

/* Returns the count of bytes read, or -1. */
static ssize_t read_more(struct input *input)
{
    if (input->room - input->size < READ_SIZE) {
        const size_t room = input->room + input->room / 2 + READ_SIZE;
        char *bytes = realloc(input->bytes, room);
        if (!bytes)
            return -1;
        input->bytes = bytes;
        input->room = room;
    }
    const ssize_t got = read(STDIN_FILENO, input->bytes + input->size, READ_SIZE);
    if (got > 0)
        input->size += (size_t)got;
    return got;
}

static exit_status put_input(struct putter *putter)
{
    const framing frame = putter->given->framing;
    const size_t longest = putter->max_message + (frame == FRAME_LINES ? LINE_EXTRAS : 0);
    struct input input = {0};
    exit_status status = EXIT_OK;
    ssize_t got = 0;
    /* A record that has grown too long is refused without reading to its end. */
    while (status == EXIT_OK && input.size <= longest && (got = read_more(&input)) > 0)
        status = put_complete_records(putter, &input, (size_t)got);
    if (got < 0)
        status =
            stop_at(putter, putter->met + 1, complain(EXIT_SYSTEM, "standard input: %s", strerror(errno)));
    if (status == EXIT_OK && (input.size > 0 || frame == FRAME_WHOLE))
        status = add_record(putter, input.bytes, input.size, frame == FRAME_LINES);
    if (status == EXIT_OK)
        status = put_batch(putter);
    free(input.bytes);
    return status;
}

static exit_status put_operands(struct putter *putter)
{
    exit_status status = EXIT_OK;
    for (char **operand = putter->given->operands; *operand && status == EXIT_OK; operand++)
        status = add_record(putter, *operand, strlen(*operand), false);
    return status == EXIT_OK ? put_batch(putter) : status;
}

/* It is read from the header that creel-mailbox(5) describes, because asking for the stats would wait, with
 * no timeout, for a process that is stopped. It only bounds the input: the library checks each message
 * anyway. */
static size_t max_message_of(const char *path)
{
    unsigned char bytes[8];
    const int fd = open(path, O_RDONLY | O_NONBLOCK);
    const bool is_known = fd >= 0 && pread(fd, bytes, sizeof bytes, MAX_MESSAGE_OFFSET) == sizeof bytes;
    if (fd >= 0)
        close(fd);
    uint64_t size = 0;
    for (size_t i = 0; is_known && i < sizeof bytes; i++)
        size |= (uint64_t)bytes[i] << 8 * i;
    return is_known && size <= PTRDIFF_MAX ? (size_t)size : PTRDIFF_MAX;
}

exit_status run_put(creel_mailbox *mailbox, const settings *given)
{
    const bool has_operands = given->operands[0] != NULL;
    struct putter putter = {.mailbox = mailbox,
                            .given = given,
                            .unit = given->framing == FRAME_LINES && !has_operands ? "line" : "message",
                            .max_message =
                                given->uses_broker ? BROKER_MAX_MESSAGE : max_message_of(given->name)};
    return has_operands ? put_operands(&putter) : put_input(&putter);
}
