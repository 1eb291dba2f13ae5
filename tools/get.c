/* The get command. A write only hands bytes to the kernel, so a message is not done until the reader of a
 * pipe or a socket has read it, or a file has it on disk. */
#include "tool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_NAP_NS = 1000, LAST_NAP_NS = 20000000, URGENCY_CHECK_MS = 50 };

struct output {
    const mailbox *box;
    mode_t type;
};

/* Returns the output's events once it can be written to or has failed, or 0 for a stop. */
static int await_output(void)
{
    struct pollfd fds[] = {{STDOUT_FILENO, POLLOUT, 0}, {stop_descriptor(), POLLIN, 0}};
    while (poll(fds, 2, -1) < 0)
        if (errno != EINTR)
            return POLLERR;
    return fds[1].revents ? 0 : fds[0].revents;
}

/* A reader would take part of a message for the whole, so once one is begun only an urgent stop ends the
 * wait. */
static bool await_room(bool is_begun)
{
    while (await_output() == 0) {
        if (!is_begun || is_stop_urgent())
            return false;
        if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, URGENCY_CHECK_MS) > 0)
            break;
    }
    return true;
}

/* It writes no more than a pipe has room for, so that a stop is noticed. Returns 0 or an errno. */
static int write_bytes(const struct output *out, const char *bytes, size_t size)
{
    const bool can_block = S_ISFIFO(out->type) || S_ISSOCK(out->type);
    for (size_t at = 0; at < size;) {
        if (can_block && !await_room(at > 0))
            return ECANCELED;
        const ssize_t written =
            write(STDOUT_FILENO, bytes + at, can_block && size - at > PIPE_BUF ? PIPE_BUF : size - at);
        if (written >= 0)
            at += (size_t)written;
        else if (errno != EAGAIN)
            return errno;
        else if (!await_room(at > 0))
            return ECANCELED;
    }
    return 0;
}

static bool has_unread_bytes(const struct output *out)
{
    int count = 0;
    return ioctl(STDOUT_FILENO, S_ISFIFO(out->type) ? FIONREAD : TIOCOUTQ, &count) == 0 && count > 0;
}

/* Returns 0 or an errno. A pipe of one page can be written to only when it is empty, so there the poll does
 * all the waiting. Otherwise there is no event to wait for, and it naps. */
static int await_reader(const struct output *out)
{
    for (long nap = FIRST_NAP_NS;; nap = nap < LAST_NAP_NS / 2 ? 2 * nap : LAST_NAP_NS) {
        const int events = await_output();
        if (!has_unread_bytes(out))
            break;
        if (events == 0)
            return ECANCELED;
        if (events & (POLLERR | POLLHUP))
            return EPIPE;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
    /* Closing a socket empties it too, but leaves an error here if it had unread bytes. */
    struct pollfd socket = {.fd = STDOUT_FILENO};
    return S_ISSOCK(out->type) && poll(&socket, 1, 0) > 0 && (socket.revents & POLLERR) ? EPIPE : 0;
}

static exit_status explain_output(int error)
{
    if (error == 0 || error == ECANCELED)
        return explain("standard output", error == 0 ? CREEL_OK : CREEL_CANCELLED);
    return complain(EXIT_SYSTEM, "standard output: %s", strerror(error));
}

static exit_status write_message(const struct output *out, delivery *taken)
{
    const framing frame = out->box->given->framing;
    size_t size = (size_t)taken->receipt.size;
    if (frame != FRAME_WHOLE) {
        const char delimiter = frame == FRAME_LINES ? '\n' : '\0';
        if (memchr(taken->bytes, delimiter, size))
            return complain(EXIT_FRAMING, "%s: the next message holds a %s, and would read as two; use %s",
                            out->box->name, delimiter ? "newline" : "NUL",
                            delimiter ? "--null or --whole" : "--whole");
        taken->bytes[size++] = delimiter;
    }
    int error = write_bytes(out, taken->bytes, size);
    if (error == 0 && (S_ISFIFO(out->type) || S_ISSOCK(out->type)))
        error = await_reader(out);
    return explain_output(error);
}

static exit_status write_batch(void *ctx, delivery *batch, size_t count, size_t *safe)
{
    const struct output *out = ctx;
    exit_status status = EXIT_OK;
    size_t written = 0;
    while (written < count && (status = write_message(out, &batch[written])) == EXIT_OK)
        written++;
    /* EINVAL is for a file that no disk is behind, as in /proc. */
    if (written > 0 && S_ISREG(out->type) && fsync(STDOUT_FILENO) != 0 && errno != EINVAL)
        return explain_output(errno);
    *safe = written;
    return status;
}

/* Returns the size that the output had, or -1 if it is no pipe. The kernel rounds `size` up to a page. */
static int resize_pipe(int size)
{
#ifdef F_SETPIPE_SZ
    const int before = fcntl(STDOUT_FILENO, F_GETPIPE_SZ);
    if (before > 0 && size > 0 && fcntl(STDOUT_FILENO, F_SETPIPE_SZ, size) > 0)
        return before;
#endif
    (void)size;
    return -1;
}

exit_status run_get(mailbox *box)
{
    struct stat about;
    if (fstat(STDOUT_FILENO, &about) != 0)
        return explain_output(errno);
    /* That is checked first, because an empty message could otherwise seem to have been written. */
    if ((fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return explain_output(EBADF);
    struct sockaddr address = {0};
    if (getsockname(STDOUT_FILENO, &address, &(socklen_t){sizeof address}) == 0 &&
        address.sa_family != AF_UNIX)
        return complain(EXIT_UNSUPPORTED,
                        "standard output: a network socket cannot tell whether a message has been read");
    struct output out = {box, about.st_mode};
    const sink to = {write_batch, &out, S_ISREG(out.type) ? LONGEST_BATCH : 1};
    uint64_t left = box->given->count ? box->given->count : UINT64_MAX;
    const int pipe_size = resize_pipe(1);
    const exit_status status = drain(box, &to, &left, timeout_for(box));
    resize_pipe(pipe_size);
    return status;
}
