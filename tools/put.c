/* The put command. Whatever has been read is put, as one batch with one sync, before more is awaited. So a
 * slow writer's messages do not linger, and a fast one's share the cost.
 *
 * A line that is not plain text casts doubt on the lines before it too, since UTF-16 can pass for text by
 * chance. So a file is checked to its end before any of it is put, and a stream as far as it has been read.
 */
#include "tool.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 1 << 18,
    MARK_SIZE = sizeof BYTE_ORDER_MARK - 1,
    LINE_EXTRAS = MARK_SIZE + 1 /* that and a carriage return, which are not put */
};

struct putter {
    const mailbox *box;
    bool reads_lines;
    bool only_checks;
    size_t max_message;
    uint64_t met;      /* records so far, blank lines included */
    uint64_t put;      /* messages that are in */
    uint64_t finished; /* the records before the batch */

    creel_key *batch;
    uint64_t *numbers; /* of the batch's records */
    size_t count, room;
};

creel_status put_for_good(const mailbox *box, const creel_key *messages, size_t count, size_t *safe,
                          creel_timeout timeout)
{
    const creel_status status = creel_mailbox_put_many(box->handle, messages, count, safe, timeout);
    const int error = errno;
    /* To the library, a file in memory may live on without a name. Nobody else could open it, though. */
    struct stat about;
    const bool has_gone =
        box->fd >= 0 && fstat(box->fd, &about) == 0 && about.st_nlink == 0 && status != CREEL_CLOSED;
    if (has_gone)
        *safe = 0;
    errno = has_gone ? ESTALE : error;
    return has_gone ? CREEL_SYSTEM : status;
}

/* Says where to start again. */
static exit_status stop_at(const struct putter *putter, uint64_t number, exit_status status)
{
    return complain(status, "stopped at %s %" PRIu64 "; messages put before it: %" PRIu64,
                    putter->reads_lines ? "line" : "message", number, putter->put);
}

static exit_status put_batch(struct putter *putter)
{
    const mailbox *box = putter->box;
    size_t done = 0;
    const size_t count = putter->count;
    putter->count = 0;
    const creel_status status =
        count == 0 ? CREEL_OK : put_for_good(box, putter->batch, count, &done, timeout_for(box));
    putter->put += done;
    if (status != CREEL_OK)
        return stop_at(putter, putter->numbers[done], explain(box->name, status));
    if (!putter->only_checks)
        putter->finished = putter->met;
    return EXIT_OK;
}

static bool add_to_batch(struct putter *putter, creel_key message)
{
    if (putter->count == putter->room) {
        const size_t room = 2 * putter->room + 1;
        creel_key *batch = realloc(putter->batch, room * sizeof *batch);
        putter->batch = batch ? batch : putter->batch;
        uint64_t *numbers = realloc(putter->numbers, room * sizeof *numbers);
        putter->numbers = numbers ? numbers : putter->numbers;
        if (!batch || !numbers)
            return false;
        putter->room = room;
    }
    putter->numbers[putter->count] = putter->met;
    putter->batch[putter->count++] = message;
    return true;
}

/* Each of several files that were joined may have begun with a byte order mark. */
static creel_key trim_line(const char *bytes, size_t size)
{
    size_t start = 0;
    while (size - start >= MARK_SIZE && memcmp(bytes + start, BYTE_ORDER_MARK, MARK_SIZE) == 0)
        start += MARK_SIZE;
    return creel_bytes(bytes + start, size - start - (size > start && bytes[size - 1] == '\r'));
}

static bool is_blank(creel_key line)
{
    const char *bytes = line.data;
    size_t at = 0;
    while (at < line.size && (bytes[at] == ' ' || bytes[at] == '\t'))
        at++;
    return at == line.size;
}

/* Why a trimmed line, or the start of one, cannot be told to be one message; or NULL. */
static const char *fault_in_line(creel_key line)
{
    if (line.size >= 2 && (memcmp(line.data, "\xFF\xFE", 2) == 0 || memcmp(line.data, "\xFE\xFF", 2) == 0))
        return "the byte order mark of UTF-16 or UTF-32";
    if (memchr(line.data, '\0', line.size))
        return "a NUL byte, so the input is UTF-16 or is not text";
    if (memchr(line.data, '\r', line.size))
        return "a carriage return with no newline after it";
    if (memmem(line.data, line.size, BYTE_ORDER_MARK, MARK_SIZE))
        return "a byte order mark in the middle, as if a file with no last newline had been joined to "
               "another";
    return NULL;
}

static exit_status check_line(const struct putter *putter, creel_key line, uint64_t number)
{
    const char *fault = fault_in_line(line);
    if (!fault)
        return EXIT_OK;
    complain(EXIT_OK, "line %" PRIu64 " has %s; convert it, or use --null or --whole", number, fault);
    return stop_at(putter, putter->finished + 1, EXIT_FRAMING);
}

static exit_status add_record(struct putter *putter, const char *bytes, size_t size, bool is_complete)
{
    putter->met++;
    const creel_key message = putter->reads_lines ? trim_line(bytes, size) : creel_bytes(bytes, size);
    exit_status status = putter->reads_lines ? check_line(putter, message, putter->met) : EXIT_OK;
    if (status != EXIT_OK || putter->only_checks || (putter->reads_lines && is_complete && is_blank(message)))
        return status;
    if (is_complete && message.size <= putter->max_message)
        return add_to_batch(putter, message)
                   ? EXIT_OK
                   : stop_at(putter, putter->finished + 1, explain(putter->box->name, CREEL_NO_MEMORY));
    status = put_batch(putter);
    if (status != EXIT_OK)
        return status;
    complain(EXIT_OK, "%s: a message is longer than the limit of %zu bytes", putter->box->name,
             putter->max_message);
    return stop_at(putter, putter->met, EXIT_TOO_BIG);
}

struct input {
    char *bytes; /* the start of a record whose end has yet to be read, and then room to read into */
    size_t size, room;
};

/* Puts every record that the last `fresh` bytes complete, and keeps the rest. */
static exit_status put_complete_records(struct putter *putter, struct input *input, size_t fresh)
{
    if (putter->box->given->framing == FRAME_WHOLE)
        return EXIT_OK;
    const char delimiter = putter->reads_lines ? '\n' : '\0';
    const char *start = input->bytes, *limit = input->bytes + input->size;
    exit_status status = EXIT_OK;
    for (const char *from = limit - fresh, *end;
         status == EXIT_OK && (end = memchr(from, delimiter, (size_t)(limit - from))); start = from = end + 1)
        status = add_record(putter, start, (size_t)(end - start), true);
    input->size = (size_t)(limit - start);
    if (start == input->bytes)
        return status;
    if (status == EXIT_OK && putter->reads_lines)
        status = check_line(putter, trim_line(start, input->size), putter->met + 1);
    if (status == EXIT_OK)
        status = put_batch(putter);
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
    ssize_t got;
    while ((got = read(STDIN_FILENO, input->bytes + input->size, READ_SIZE)) < 0 && errno == EAGAIN)
        poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1); /* it was left non-blocking */
    if (got > 0)
        input->size += (size_t)got;
    return got;
}

static exit_status put_input(struct putter *putter)
{
    const size_t longest = putter->max_message + (putter->reads_lines ? LINE_EXTRAS : 0);
    struct input input = {0};
    exit_status status = EXIT_OK;
    ssize_t got = 0;
    /* A record that has grown too long is refused without reading to its end. */
    while (status == EXIT_OK && input.size <= longest && (got = read_more(&input)) > 0)
        status = put_complete_records(putter, &input, (size_t)got);
    if (got < 0)
        status = stop_at(putter, putter->finished + 1,
                         complain(EXIT_SYSTEM, "standard input: %s", strerror(errno)));
    if (status == EXIT_OK && (input.size > 0 || putter->box->given->framing == FRAME_WHOLE))
        status = add_record(putter, input.bytes, input.size, got == 0);
    if (status == EXIT_OK)
        status = put_batch(putter);
    free(input.bytes);
    return status;
}

/* If the input is a file, reads it through and goes back. */
static exit_status check_input(const struct putter *putter)
{
    struct stat about;
    const off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    if (start < 0 || fstat(STDIN_FILENO, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return EXIT_OK;
    struct putter checker = *putter;
    checker.only_checks = true;
    const exit_status status = put_input(&checker);
    if (lseek(STDIN_FILENO, start, SEEK_SET) != start && status == EXIT_OK)
        return complain(EXIT_SYSTEM, "standard input: %s", strerror(errno));
    return status;
}

static exit_status put_operands(struct putter *putter)
{
    exit_status status = EXIT_OK;
    for (char **operand = putter->box->given->operands; *operand && status == EXIT_OK; operand++)
        status = add_record(putter, *operand, strlen(*operand), true);
    return status == EXIT_OK ? put_batch(putter) : status;
}

exit_status run_put(mailbox *box)
{
    creel_mailbox_stats stats = {.max_message = box->kind->max_message};
    exit_status status =
        stats.max_message ? EXIT_OK : explain(box->name, creel_mailbox_get_stats(box->handle, &stats));
    const bool has_operands = box->given->operands[0] != NULL;
    struct putter putter = {.box = box,
                            .reads_lines = box->given->framing == FRAME_LINES && !has_operands,
                            .max_message = (size_t)stats.max_message};
    if (status == EXIT_OK && putter.reads_lines)
        status = check_input(&putter);
    if (status == EXIT_OK)
        status = has_operands ? put_operands(&putter) : put_input(&putter);
    free(putter.batch);
    free(putter.numbers);
    return status;
}
