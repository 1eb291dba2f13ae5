/* The work command: runs a program on each message. */
#include "tool.h"

#include <creel/event.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_MAX_DELIVERIES = 5, VARIABLE_SIZE = 64 };

extern char **environ; /* NOLINT(readability-redundant-declaration): only some C libraries declare it */

/* The first SIGINT or SIGTERM lets the running command finish. These last as long as the process. */
static sigset_t stop_signals;
static creel_event *stop;
static atomic_int stop_signal;

static void die_by(int number)
{
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, NULL);
    raise(number);
}

void die_if_signalled(void)
{
    if (stop_signal != 0)
        die_by(stop_signal);
}

static void *await_signals(void *unused)
{
    int number;
    sigwait(&stop_signals, &number);
    stop_signal = number;
    creel_event_set(stop);
    sigwait(&stop_signals, &number);
    die_by(number);
    return unused;
}

static bool stop_on_signals(sigset_t *mask_before)
{
    sigemptyset(&stop_signals);
    const int numbers[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&stop_signals, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, &stop_signals, mask_before);
    pthread_t thread;
    if (creel_event_create(&stop) != CREEL_OK || pthread_create(&thread, NULL, await_signals, NULL) != 0)
        return false;
    pthread_detach(thread);
    creel_stop_on(stop);
    return true;
}

struct worker {
    creel_mailbox *mailbox;
    const settings *given;
    delivery taken;
    uint64_t finished; /* done, or set aside */

    char *dead_path;
    creel_mailbox *dead; /* NULL until a message is set aside */

    posix_spawnattr_t attributes;
    char **environment;
    char id[VARIABLE_SIZE], deliveries[VARIABLE_SIZE];
};

/* This process's environment, with the two variables that describe a message. */
static char **make_environment(struct worker *worker)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **environment = calloc(count + 3, sizeof *environment), **next = environment;
    if (!environment)
        return NULL;
    *next++ = worker->id;
    *next++ = worker->deliveries;
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "CREEL_MESSAGE_", strlen("CREEL_MESSAGE_")) != 0)
            *next++ = *variable;
    return environment;
}

static FILE *open_nameless_file(void)
{
#ifdef MFD_CLOEXEC
    const int fd = memfd_create("message", 0);
    return fd < 0 ? NULL : fdopen(fd, "r+");
#else
    return tmpfile();
#endif
}

/* Returns 0 or an errno. */
static int spawn_with_input(struct worker *worker, int input, pid_t *child)
{
    const creel_receipt *receipt = &worker->taken.receipt;
    snprintf(worker->id, VARIABLE_SIZE, "CREEL_MESSAGE_ID=%" PRIu64, receipt->id);
    snprintf(worker->deliveries, VARIABLE_SIZE, "CREEL_MESSAGE_DELIVERIES=%" PRIu64, receipt->deliveries);
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error != 0)
        return error;
    if (input != STDIN_FILENO)
        error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (input != STDIN_FILENO && error == 0)
        error = posix_spawn_file_actions_addclose(&actions, input);
    char **words = worker->given->operands;
    if (error == 0)
        error = posix_spawnp(child, words[0], &actions, &worker->attributes, words, worker->environment);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The input is a file that is complete before the command starts. Through a pipe, a worker that was killed
 * while writing would leave its command to act on half a message. */
static exit_status run_command(struct worker *worker, int *outcome)
{
    FILE *input = open_nameless_file();
    exit_status status = EXIT_OK;
    pid_t child = 0;
    int error;
    if (!input || !write_all(fileno(input), worker->taken.bytes, (size_t)worker->taken.receipt.size) ||
        lseek(fileno(input), 0, SEEK_SET) != 0)
        status = complain(EXIT_SYSTEM, "cannot store the command's input: %s", strerror(errno));
    else if ((error = spawn_with_input(worker, fileno(input), &child)) != 0)
        status = complain(EXIT_CANNOT_RUN, "cannot run %s: %s", worker->given->operands[0], strerror(error));
    if (input)
        fclose(input);
    if (status == EXIT_OK && waitpid(child, outcome, 0) != child)
        status = complain(EXIT_SYSTEM, "cannot wait for the command: %s", strerror(errno));
    return status;
}

/* A new one is as large and as private as the mailbox that it serves. */
static exit_status open_dead_mailbox(struct worker *worker)
{
    const char *name = worker->given->name;
    creel_mailbox_stats stats;
    const creel_status status = creel_mailbox_get_stats(worker->mailbox, &stats);
    if (status != CREEL_OK)
        return explain(name, status);
    struct stat ours, theirs;
    const bool is_named = stat(name, &ours) == 0;
    if (is_named && stat(worker->dead_path, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
        ours.st_ino == theirs.st_ino)
        return complain(EXIT_USAGE, "--dead names the mailbox itself");
    const creel_mailbox_options options = {.permissions = is_named ? (ours.st_mode & 0666) | 0600 : 0,
                                           .capacity = (size_t)stats.capacity,
                                           .max_message = (size_t)stats.max_message};
    return explain(worker->dead_path, creel_mailbox_open(&worker->dead, worker->dead_path, &options));
}

/* The message is in the other mailbox before it is done in this one, so no death in between can lose it. */
static exit_status set_aside(struct worker *worker)
{
    const creel_receipt *receipt = &worker->taken.receipt;
    exit_status status = worker->dead ? EXIT_OK : open_dead_mailbox(worker);
    if (status == EXIT_OK)
        status = explain(worker->dead_path, creel_mailbox_put(worker->dead, worker->taken.bytes,
                                                              (size_t)receipt->size, CREEL_NOWAIT));
    if (status != EXIT_OK)
        return complain(status, "message %" PRIu64 " could not be set aside, and stays in %s", receipt->id,
                        worker->given->name);
    complain(EXIT_OK, "message %" PRIu64 " has had its last delivery, and is set aside in %s", receipt->id,
             worker->dead_path);
    worker->finished++;
    return settle(worker->mailbox, worker->given, &worker->taken, true);
}

static exit_status work_on_message(struct worker *worker)
{
    const settings *given = worker->given;
    const creel_receipt *receipt = &worker->taken.receipt;
    uint64_t limit = given->max_deliveries ? given->max_deliveries : DEFAULT_MAX_DELIVERIES;
    if (given->uses_broker) /* which keeps a limit of its own */
        limit = UINT64_MAX;
    if (receipt->deliveries > limit) /* its last worker died */
        return set_aside(worker);

    int outcome = 0;
    const exit_status status = run_command(worker, &outcome);
    if (status != EXIT_OK)
        return status;
    if (outcome == 0) {
        worker->finished++;
        return settle(worker->mailbox, given, &worker->taken, true);
    }
    complain(EXIT_OK, "message %" PRIu64 ", delivery %" PRIu64 ": %s %s %d", receipt->id, receipt->deliveries,
             given->operands[0], WIFEXITED(outcome) ? "exited with status" : "was killed by signal",
             WIFEXITED(outcome) ? WEXITSTATUS(outcome) : WTERMSIG(outcome));
    if (receipt->deliveries == limit && !creel_stop_requested())
        return set_aside(worker);
    return settle(worker->mailbox, given, &worker->taken, false);
}

static exit_status work_until_end(struct worker *worker)
{
    const settings *given = worker->given;
    exit_status status = EXIT_OK;
    while (status == EXIT_OK && !creel_stop_requested() &&
           (given->count == 0 || worker->finished < given->count)) {
        const creel_status received = receive(worker->mailbox, given, &worker->taken);
        if (received != CREEL_OK)
            return received == CREEL_CANCELLED ? EXIT_OK : end_of_messages(given, &worker->taken, received);
        status = work_on_message(worker);
    }
    return status;
}

/* Searches as posix_spawnp does. Without PATH each system has its own list, so the answer is left to the
 * spawn. */
static bool may_be_runnable(const char *program)
{
    if (strchr(program, '/'))
        return access(program, X_OK) == 0;
    const char *folder = getenv("PATH");
    if (!folder)
        return true;
    for (;; folder++) {
        const int length = (int)strcspn(folder, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length > 0 ? "/" : "", program);
        if (access(path, X_OK) == 0)
            return true;
        folder += length;
        if (*folder == '\0')
            return false;
    }
}

exit_status run_work(creel_mailbox *mailbox, const settings *given)
{
    /* A mistyped command must not use up a message's deliveries. */
    if (!may_be_runnable(given->operands[0]))
        return complain(EXIT_CANNOT_RUN, "cannot run %s: %s", given->operands[0], strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no exit status could be had */
    struct worker worker = {.mailbox = mailbox, .given = given};
    sigset_t mask_before;
    if (!stop_on_signals(&mask_before) || posix_spawnattr_init(&worker.attributes) != 0)
        return complain(EXIT_SYSTEM, "cannot start: out of memory or threads");
    posix_spawnattr_setsigmask(&worker.attributes, &mask_before);
    posix_spawnattr_setflags(&worker.attributes, POSIX_SPAWN_SETSIGMASK);
    worker.environment = make_environment(&worker);
    if (asprintf(&worker.dead_path, "%s%s", given->dead ? given->dead : given->name,
                 given->dead ? "" : ".dead") < 0)
        worker.dead_path = NULL;

    exit_status status = worker.environment && worker.dead_path ? work_until_end(&worker)
                                                                : explain(given->name, CREEL_NO_MEMORY);
    if (status == EXIT_OK && worker.dead)
        status = EXIT_SET_ASIDE;
    creel_mailbox_destroy(worker.dead);
    posix_spawnattr_destroy(&worker.attributes);
    free(worker.environment);
    free(worker.dead_path);
    free(worker.taken.bytes);
    return status;
}
