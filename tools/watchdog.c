/* When a worker is killed, its message goes to another, so the command must not run on beside the retry.
 *
 * The kernel can end only the worker's own child. A process group would catch the rest, but would cut the
 * command off from the terminal and from signals to the worker's group. So each run has a label, which its
 * processes inherit in their environment and as the name of their input. A second process waits for the
 * worker to die, and then kills those in /proc that have the label. */
#include "work.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { LABEL_SIZE = 96, MOST_PASSES = 200, PASS_NS = 5000000 };

/* The worker and the watchdog share this. The watchdog reads it only after the worker's death. */
struct run {
    atomic_bool is_running;
    char label[LABEL_SIZE];
};
static struct run *current;

/* The variable's name differs between workers, so a job that is itself a worker passes both labels on. */
static char label_name[LABEL_SIZE / 2];
static uint64_t runs;
static pid_t watchdog;
static int lifeline = -1; /* the writing end of a pipe, which closes when the worker dies */

static bool has_label_in_environment(long pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/environ", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *variable = NULL;
    size_t room = 0;
    bool is_found = false;
    while (!is_found && getdelim(&variable, &room, '\0', file) > 0)
        is_found = strcmp(variable, current->label) == 0;
    free(variable);
    fclose(file);
    return is_found;
}

static bool has_labelled_input(long pid)
{
    char path[64], target[2 * LABEL_SIZE] = "", expected[2 * LABEL_SIZE];
    snprintf(path, sizeof path, "/proc/%ld/fd/0", pid);
    snprintf(expected, sizeof expected, "/memfd:%s (deleted)", current->label);
    return readlink(path, target, sizeof target - 1) > 0 && strcmp(target, expected) == 0;
}

/* Returns whether it found any. */
static bool kill_labelled(void)
{
    DIR *processes = opendir("/proc");
    bool is_found = false;
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        const long pid = strtol(entry->d_name, NULL, 10);
        if (pid > 0 && (has_label_in_environment(pid) || has_labelled_input(pid)))
            is_found |= kill((pid_t)pid, SIGKILL) == 0;
    }
    if (processes)
        closedir(processes);
    return is_found;
}

void kill_run(void)
{
    /* The /proc of another PID namespace has numbers that mean other processes here. */
    char self[32] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        return;
    /* One pass can miss a process that is in the middle of a fork or an exec. */
    for (int pass = 0, quiet = 0; pass < MOST_PASSES; pass++) {
        quiet = kill_labelled() ? 0 : quiet + 1;
        if (quiet == 2)
            return;
        nanosleep(&(struct timespec){.tv_nsec = PASS_NS}, NULL);
    }
}

/* It has to outlive whatever ends the worker, which may be a signal to the whole process group. */
static _Noreturn void watch(int other_end)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setpgid(0, 0);
    close(lifeline);
    char nothing;
    while (read(other_end, &nothing, 1) < 0 && errno == EINTR)
        continue;
    if (current->is_running)
        kill_run();
    _exit(EXIT_OK);
}

exit_status start_watchdog(void)
{
    snprintf(label_name, sizeof label_name, "CREEL_RUN_%ld_%" PRIx64, (long)getpid(), (uint64_t)creel_now());
    current = mmap(NULL, sizeof *current, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    if (current == MAP_FAILED || pipe(ends) != 0)
        return complain(EXIT_SYSTEM, "cannot start: %s", strerror(errno));
    lifeline = ends[1];
    fcntl(lifeline, F_SETFD, FD_CLOEXEC);
    watchdog = fork();
    if (watchdog == 0)
        watch(ends[0]);
    const exit_status status =
        watchdog < 0 ? complain(EXIT_SYSTEM, "cannot start: %s", strerror(errno)) : EXIT_OK;
    close(ends[0]);
    return status;
}

void stop_watchdog(void)
{
    if (watchdog <= 0)
        return;
    close(lifeline);
    waitpid(watchdog, NULL, 0);
}

char *begin_run(void)
{
    snprintf(current->label, LABEL_SIZE, "%s=%" PRIu64, label_name, ++runs);
    current->is_running = true;
    return current->label;
}

void end_run(void)
{
    current->is_running = false;
}
