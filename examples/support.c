#include "support.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void die(creel_status status)
{
    errx(EXIT_FAILURE, "%s", status == CREEL_SYSTEM ? strerror(errno) : creel_strerror(status));
}

void *check_memory(void *block)
{
    if (!block)
        die(CREEL_NO_MEMORY);
    return block;
}

void check_output(void)
{
    if (fflush(stdout) != 0)
        err(EXIT_FAILURE, "standard output");
    if (ferror(stdout))
        errx(EXIT_FAILURE, "standard output: a write failed");
}

void usage(int option, const char *text)
{
    fprintf(option == 'h' ? stdout : stderr, "usage: %s\n", text);
    check_output();
    exit(option == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
}

size_t parse_number(const char *what, const char *text, size_t min, size_t max)
{
    char *end;
    errno = 0;
    const uintmax_t number = strtoumax(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0' || errno != 0 || number < min || number > max)
        errx(EXIT_USAGE, "%s takes a whole number from %zu to %zu", what, min, max);
    return (size_t)number;
}

void print_escaped(FILE *out, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (iscntrl(*byte) || *byte == '\\')
            fprintf(out, "\\x%02x", *byte);
        else
            putc(*byte, out);
    }
}

void complain(const char *subject, const char *problem)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    print_escaped(stderr, subject);
    fprintf(stderr, ": %s\n", problem);
    pthread_mutex_unlock(&one_at_a_time);
}

FILE *open_input(const char *name)
{
    FILE *input = strcmp(name, "-") == 0 ? stdin : fopen(name, "rb");
    if (!input)
        complain(name, strerror(errno));
    return input;
}

bool close_input(FILE *input, const char *name)
{
    const bool failed = ferror(input);
    if (failed)
        complain(name, strerror(errno));
    if (input != stdin)
        fclose(input);
    return !failed;
}

static bool starts_with(const char *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

bool accept_text(const char *name, char *start, size_t *size)
{
    if (starts_with(start, *size, "\x1f\x8b")) {
        complain(name, "is compressed; pipe it through gzip -dc");
        return false;
    }
    if (starts_with(start, *size, "\xff\xfe") || starts_with(start, *size, "\xfe\xff")) {
        complain(name, "is UTF-16; pipe it through iconv -f UTF-16 -t UTF-8");
        return false;
    }
    if (starts_with(start, *size, "\xef\xbb\xbf")) {
        *size -= 3;
        memmove(start, start + 3, *size);
    }
    return true;
}

struct threads start_threads(size_t count, void *(*run)(void *ctx), void *ctx)
{
    const struct threads threads = {count, check_memory(calloc(count, sizeof *threads.ids))};
    for (size_t i = 0; i < count; i++) {
        const int error = pthread_create(&threads.ids[i], NULL, run, ctx);
        if (error != 0)
            errx(EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    }
    return threads;
}

void join_threads(struct threads threads)
{
    for (size_t i = 0; i < threads.count; i++)
        pthread_join(threads.ids[i], NULL);
    free(threads.ids);
}

static struct {
    sigset_t signals;
    creel_event *event;
    struct threads waiter;
} interrupts;

/* A signal handler may not call creel, but a thread that waits for the signal may. */
static void *await_interrupt(void *unused)
{
    int number;
    sigwait(&interrupts.signals, &number);
    creel_event_set(interrupts.event);
    return unused;
}

/* Threads inherit the mask, so the signals go to sigwait alone. */
creel_event *catch_interrupts(void)
{
    sigemptyset(&interrupts.signals);
    sigaddset(&interrupts.signals, SIGINT);
    sigaddset(&interrupts.signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &interrupts.signals, NULL);
    check(creel_event_create(&interrupts.event));
    interrupts.waiter = start_threads(1, await_interrupt, NULL);
    creel_stop_on(interrupts.event);
    return interrupts.event;
}

void ignore_interrupts(void)
{
    pthread_kill(interrupts.waiter.ids[0], SIGINT);
    join_threads(interrupts.waiter);
    creel_stop_on(NULL);
    creel_event_destroy(interrupts.event);
}
