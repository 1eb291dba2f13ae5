/* Runs work's command on one message, and says whose fault a failure is. */
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum {
    OWN_VARIABLES = 3,
    NOT_EXECUTABLE = 126, /* shells, env(1) and the dynamic linker exit with this, or with EXIT_CANNOT_RUN */
    SHUTDOWN_MS = 500     /* a supervisor that has signalled the command reaches the worker within this */
};

extern char **environ; /* NOLINT(readability-redundant-declaration): only some C libraries declare it */

static bool is_executable(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return false;
    errno = EACCES;
    return S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

/* Searches as a shell does. It sets errno. */
static bool find_program(runner *run)
{
    if (strchr(run->name, '/')) {
        snprintf(run->path, PATH_MAX, "%s", run->name);
        return is_executable(run->name);
    }
    const char *folder = getenv("PATH");
    for (folder = folder ? folder : "/usr/local/bin:/bin:/usr/bin";; folder++) {
        const int length = (int)strcspn(folder, ":");
        snprintf(run->path, PATH_MAX, "%.*s/%s", length > 0 ? length : 1, length > 0 ? folder : ".",
                 run->name);
        if (is_executable(run->path))
            return true;
        folder += length;
        if (*folder == '\0')
            return false;
    }
}

static size_t count_words(char **words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

/* A container's first process inherits every orphan. They are reaped by the kernel while no command runs. */
static void keep_exit_statuses(bool is_kept)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = is_kept ? 0 : SA_NOCLDWAIT},
              NULL);
    while (!is_kept && waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

exit_status prepare_runner(runner *run, char **words)
{
    static char shell[] = "sh";
    run->name = words[0];
    if (!find_program(run))
        return complain(EXIT_CANNOT_RUN, "cannot run %s: %s", run->name, strerror(errno));
    const size_t count = count_words(words);
    run->words = calloc(count + 2, sizeof *run->words);
    run->environment = calloc(OWN_VARIABLES + count_words(environ) + 1, sizeof *run->environment);
    if (!run->words || !run->environment)
        return explain(run->name, CREEL_NO_MEMORY);
    run->words[0] = shell;
    memcpy(run->words + 1, words, count * sizeof *words);
    run->environment[1] = run->id;
    run->environment[2] = run->deliveries;
    char **next = run->environment + OWN_VARIABLES;
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "CREEL_MESSAGE_", strlen("CREEL_MESSAGE_")) != 0)
            *next++ = *variable;
    keep_exit_statuses(false);
    return EXIT_OK;
}

void free_runner(runner *run)
{
    free(run->words);
    free(run->environment);
}

static FILE *open_nameless_file(const char *label)
{
#ifdef MFD_CLOEXEC
    const int fd = memfd_create(label, 0);
    return fd < 0 ? NULL : fdopen(fd, "r+");
#else
    (void)label;
    return tmpfile();
#endif
}

/* The input is a file that is complete before the command starts. Through a pipe, a worker that was killed
 * while writing would leave its command to act on half a message. */
static bool store_input(FILE *input, creel_key body)
{
    static const struct timespec never_read[2] = {{0}, {.tv_nsec = UTIME_OMIT}};
    return fwrite(body.data, 1, body.size, input) == body.size && fflush(input) == 0 &&
           lseek(fileno(input), 0, SEEK_SET) == 0 && futimens(fileno(input), never_read) == 0;
}

/* A read through /dev/stdin has an offset of its own, and shows only in the time of access. */
static bool was_read(int input)
{
    struct stat about;
    return lseek(input, 0, SEEK_CUR) != 0 || fstat(input, &about) != 0 || about.st_atime != 0;
}

/* A program for another machine is no script, though the kernel refuses both in the same way. */
static bool is_text(const char *path)
{
    char start[128];
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    return size >= 0 && !memchr(start, '\0', (size_t)size);
}

/* Runs in the child, and returns only with an errno. */
static int become_command(runner *run, int input, pid_t worker)
{
#ifdef PR_SET_PDEATHSIG
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    if (getppid() != worker)
        return ESRCH;
    if (dup2(input, STDIN_FILENO) < 0 || close(input) != 0)
        return errno;
    restore_signal_mask();
    execve(run->path, run->words + 1, run->environment);
    if (errno != ENOEXEC)
        return errno;
    if (!is_text(run->path))
        return ENOEXEC;
    run->words[1] = run->path;
    execve("/bin/sh", run->words, run->environment);
    return errno;
}

/* Returns 0 or an errno, which the child sends through a pipe that a successful exec closes. */
static int start_command(runner *run, int input, pid_t *child)
{
    int ends[2];
    if (pipe(ends) != 0)
        return errno;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    const pid_t worker = getpid();
    *child = fork();
    int error = *child < 0 ? errno : 0;
    if (*child == 0) {
        error = become_command(run, input, worker);
        _exit(write(ends[1], &error, sizeof error) < 0 ? NOT_EXECUTABLE : EXIT_CANNOT_RUN);
    }
    close(ends[1]);
    if (error == 0 && read(ends[0], &error, sizeof error) > 0)
        waitpid(*child, NULL, 0);
    close(ends[0]);
    return error;
}

/* Returns the command's wait status. Any other child is an orphan, and is only reaped. */
static int await_command(pid_t child)
{
    for (;;) {
        int outcome = 0;
        const pid_t ended = waitpid(-1, &outcome, WNOHANG);
        if (ended == child)
            return outcome;
        if (ended > 0)
            continue;
        if (is_stop_urgent())
            kill(child, SIGKILL);
        await_child_signal();
    }
}

/* Why nothing can be written to the descriptor any more, or 0. */
static int output_error(int fd)
{
    struct stat about;
    struct statvfs disk;
    struct pollfd events = {.fd = fd};
    if (fstat(fd, &about) != 0)
        return errno;
    if (S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode))
        return poll(&events, 1, 0) > 0 ? EPIPE : 0;
    if (S_ISREG(about.st_mode) && fstatvfs(fd, &disk) == 0 && disk.f_blocks > 0 &&
        (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) == 0)
        return ENOSPC;
    /* From the background, even this write would stop the worker on a terminal that is set to `tostop`. */
    return !isatty(fd) && write(fd, "", 0) < 0 ? errno : 0;
}

static bool was_ended_from_outside(int outcome)
{
    const int number = WIFSIGNALED(outcome) ? WTERMSIG(outcome) : WEXITSTATUS(outcome) - SIGNALLED;
    return number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT ||
           number == SIGKILL;
}

/* Sets `*result` to JOB_FAILED only if nothing but the job itself can explain the failure. */
static exit_status judge_failure(const runner *run, const delivery *job, int input, int outcome,
                                 verdict *result)
{
    if (await_stop(was_ended_from_outside(outcome) ? creel_ms(SHUTDOWN_MS) : CREEL_NOWAIT)) {
        kill_run();
        return EXIT_OK;
    }
    const int code = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 0;
    if ((code == NOT_EXECUTABLE || code == EXIT_CANNOT_RUN) && !was_read(input))
        return complain(EXIT_CANNOT_RUN, "cannot run %s: it exited with status %d before reading its input",
                        run->name, code);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        const int error = output_error(fd);
        /* Closing standard error is a common way to silence a program. */
        if (error != 0 && (fd == STDOUT_FILENO || error != EBADF))
            return complain(EXIT_SYSTEM, "%s failed, and had lost its standard %s: %s", run->name,
                            fd == STDOUT_FILENO ? "output" : "error", strerror(error));
    }
    *result = JOB_FAILED;
    return complain(EXIT_OK, "message %" PRIu64 ", delivery %" PRIu64 ": %s %s %d", job->receipt.id,
                    job->receipt.deliveries, run->name, code ? "exited with status" : "was killed by signal",
                    code ? code : WTERMSIG(outcome));
}

static exit_status run_on_input(runner *run, const delivery *job, int input, verdict *result)
{
    pid_t child = 0;
    /* The search is made anew, because the program may have been moved since the last job. */
    const int error = find_program(run) ? start_command(run, input, &child) : errno;
    if (error != 0)
        return complain(EXIT_CANNOT_RUN, "cannot run %s: %s", run->name,
                        error == ENOENT && child > 0
                            ? "its interpreter is missing, or its first line ends with a carriage return"
                            : strerror(error));
    const int outcome = await_command(child);
    if (outcome != 0)
        return judge_failure(run, job, input, outcome, result);
    *result = JOB_DONE;
    return EXIT_OK;
}

exit_status run_command(runner *run, const delivery *job, verdict *result)
{
    *result = JOB_UNTRIED;
    run->environment[0] = begin_run();
    snprintf(run->id, VARIABLE_SIZE, "CREEL_MESSAGE_ID=%" PRIu64, job->receipt.id);
    snprintf(run->deliveries, VARIABLE_SIZE, "CREEL_MESSAGE_DELIVERIES=%" PRIu64, job->receipt.deliveries);
    keep_exit_statuses(true);
    FILE *input = open_nameless_file(run->environment[0]);
    const exit_status status =
        input && store_input(input, body_of(job))
            ? run_on_input(run, job, fileno(input), result)
            : complain(EXIT_SYSTEM, "cannot store the command's input: %s", strerror(errno));
    if (input)
        fclose(input);
    keep_exit_statuses(false);
    end_run();
    return status;
}
