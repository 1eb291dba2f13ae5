/* What the examples share: options, threads, Ctrl-C, input and errors. */
#ifndef EXAMPLES_SUPPORT_H
#define EXAMPLES_SUPPORT_H

#include <creel.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

enum { EXIT_USAGE = 2, EXIT_INTERRUPTED = 128 + SIGINT, MAX_THREADS = 1024 };

_Noreturn void die(creel_status status);

/* These three end the program with a message if something failed. */
static inline void check(creel_status status)
{
    if (status != CREEL_OK)
        die(status);
}
void *check_memory(void *block);
void check_output(void);

/* Ends the program with `text`: as help if `option` is 'h', otherwise as an error. */
_Noreturn void usage(int option, const char *text);
/* The whole number in `text`. Ends the program, naming `what`, unless it is from `min` to `max`. */
size_t parse_number(const char *what, const char *text, size_t min, size_t max);

/* Prints text from outside the program with its control characters and backslashes escaped. */
void print_escaped(FILE *out, const char *text);
/* Prints "subject: problem" on standard error. */
void complain(const char *subject, const char *problem);

/* The file, or standard input for "-". Complains and returns NULL if it cannot be opened. */
FILE *open_input(const char *name);
/* Complains and returns false if a read failed. */
bool close_input(FILE *input, const char *name);
/* Takes a file's first bytes, and removes a UTF-8 byte order mark from them. Complains and returns false if
 * they show that the file is not plain text. */
bool accept_text(const char *name, char *start, size_t *size);

struct threads {
    size_t count;
    pthread_t *ids;
};
struct threads start_threads(size_t count, void *(*run)(void *ctx), void *ctx);
void join_threads(struct threads threads);

/* Returns an event that SIGINT or SIGTERM will set, having made it the caller's stop event. Call it before
 * starting any thread but a pool's. */
creel_event *catch_interrupts(void);
/* Destroys that event. The signals stay blocked. */
void ignore_interrupts(void);

#endif
