/* usage: over-socket BYTES PROGRAM [ARGUMENT...]
 * Runs the program with a socket as its output, as ksh's pipelines and Node.js do. Copies that many bytes
 * from it, waits until there is more or the program has ended, and hangs up. Exits with the program's status.
 * With "network" for BYTES, the output is a TCP socket that is not connected. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MISUSED = 98 };

int main(int argc, char **argv)
{
    if (argc >= 3 && strcmp(argv[1], "network") == 0) {
        if (dup2(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), STDOUT_FILENO) >= 0)
            execvp(argv[2], argv + 2);
        return MISUSED;
    }
    int ends[2];
    if (argc < 3 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return MISUSED;
    const pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execvp(argv[2], argv + 2);
        _exit(MISUSED);
    }
    close(ends[1]);
    char byte;
    for (long left = strtol(argv[1], NULL, 10); left > 0 && read(ends[0], &byte, 1) == 1; left--)
        putchar(byte);
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    close(ends[0]);
    int outcome = 0;
    return waitpid(child, &outcome, 0) == child && WIFEXITED(outcome) ? WEXITSTATUS(outcome) : MISUSED;
}
