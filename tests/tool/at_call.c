/* usage: at-call N ACTION PROGRAM [ARGUMENT...]
 * Runs the program, and holds it just before its first thread's Nth system call while the shell runs ACTION,
 * with the program's process id in $PID. Exits as a shell would report the program's end, or with 77 if
 * nothing can be traced here. If the program makes fewer calls, it prints how many, and exits with 99. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_TRACE = 77, MISUSED = 98, TOO_FEW_CALLS = 99, SIGNALLED = 128, CALL_STOP = SIGTRAP | 0x80 };

static bool act(const char *action, pid_t traced)
{
    char number[32];
    snprintf(number, sizeof number, "%ld", (long)traced);
    const pid_t shell = fork();
    if (shell == 0) {
        setenv("PID", number, 1);
        execlp("sh", "sh", "-ec", action, (char *)NULL);
        _exit(MISUSED);
    }
    int outcome = 0;
    return waitpid(shell, &outcome, 0) == shell && outcome == 0;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return MISUSED;
    const pid_t traced = fork();
    if (traced == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(CANNOT_TRACE);
        execvp(argv[3], argv + 3);
        _exit(MISUSED);
    }
    int outcome = 0;
    if (waitpid(traced, &outcome, 0) != traced || !WIFSTOPPED(outcome))
        return WEXITSTATUS(outcome);
    ptrace(PTRACE_SETOPTIONS, traced, NULL, (long)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL));

    /* Each call stops it twice: on the way in, and on the way out. */
    const long last_stop = 2 * strtol(argv[1], NULL, 10) - 1;
    for (long stops = 0, pending = 0; stops < last_stop; stops += pending == 0) {
        ptrace(PTRACE_SYSCALL, traced, NULL, pending);
        if (waitpid(traced, &outcome, 0) != traced || !WIFSTOPPED(outcome)) {
            printf("%ld\n", (stops + 1) / 2);
            return TOO_FEW_CALLS;
        }
        pending = WSTOPSIG(outcome) == CALL_STOP ? 0 : WSTOPSIG(outcome);
    }
    if (!act(argv[2], traced))
        return MISUSED;
    ptrace(PTRACE_DETACH, traced, NULL, NULL);
    while (waitpid(traced, &outcome, 0) == traced && WIFSTOPPED(outcome))
        ptrace(PTRACE_DETACH, traced, NULL, NULL);
    return WIFEXITED(outcome) ? WEXITSTATUS(outcome) : SIGNALLED + WTERMSIG(outcome);
}
