#include "program.h"

#include "row.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define FROM_PREFIX "configure --with-peers"

struct program programs[] = {
    {"creel", .source = "make bench-programs"},
    {"plain", .source = "make bench-programs"},
    {"boost", .source = FROM_PREFIX},
    {"folly", .source = FROM_PREFIX},
    {"folly_map", .source = FROM_PREFIX},
    {"folly_skiplist", .source = FROM_PREFIX},
    {"rocksdb", .source = FROM_PREFIX ", or librocksdb-dev"},
    {"onetbb", .source = "libtbb-dev"},
    {"libcuckoo", .source = "libcuckoo-dev"},
    {"liburcu", .source = "liburcu-dev"},
    {"openmp", .source = "a compiler that has it"},
    {"moodycamel", .source = "libconcurrentqueue-dev"},
    {"readerwriterqueue", .source = "libreaderwriterqueue-dev"},
    {"atomic_queue", .source = "libatomic-queue-dev"},
    {"glib", .source = "libglib2.0-dev"},
    {"apr", .source = "libaprutil1-dev"},
    {"stdcxx", .source = "g++"},
};
const size_t program_count = COUNT_OF(programs);

static void path_of(const struct program *program, char path[static PATH_MAX])
{
    char own[PATH_MAX] = "";
    CHECK(readlink("/proc/self/exe", own, sizeof own - 1) > 0);
    int folder_size = (int)(strrchr(own, '/') - own);
    CHECK(snprintf(path, PATH_MAX, "%.*s/programs/%s", folder_size, own, program->name) < PATH_MAX);
}

static int reap(struct process *process)
{
    int status;
    close(process->socket);
    CHECK(waitpid(process->id, &status, 0) == process->id);
    process->id = 0;
    return status;
}

static _Noreturn void report_failure(struct process *process)
{
    int status = reap(process);
    fail("%s failed: %s", process->program->argument ? "the yardstick" : process->program->name,
         WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
}

static void send_to(struct process *process, const void *message, size_t size)
{
    if (send(process->socket, message, size, MSG_NOSIGNAL) != (ssize_t)size)
        report_failure(process);
}

static void receive_from(struct process *process, void *message, size_t size)
{
    if (recv(process->socket, message, size, 0) != (ssize_t)size)
        report_failure(process);
}

static struct process launch(const struct program *program, struct roster *roster)
{
    char path[PATH_MAX];
    path_of(program, path);
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    posix_spawn_file_actions_t actions;
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO) == 0);
    struct process process = {program, .socket = ends[0]};
    char *arguments[] = {path, (char *)program->argument, NULL};
    int error = posix_spawn(&process.id, path, &actions, NULL, arguments, environ);
    if (error)
        fail("cannot run %s: %s", path, strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    receive_from(&process, roster, sizeof *roster);
    if (roster->row_count != row_count)
        fail("%s is out of date: make bench-programs", path);
    return process;
}

void program_find(struct program *program)
{
    char path[PATH_MAX];
    path_of(program, path);
    program->is_present = access(path, F_OK) == 0;
    if (program->is_present) {
        struct process process = launch(program, &program->roster);
        process_stop(&process);
    }
}

struct process process_start(const struct program *program, const struct order *order)
{
    struct roster roster;
    struct process process = launch(program, &roster);
    send_to(&process, order, sizeof *order);
    return process;
}

bool process_await_ready(struct process *process)
{
    bool is_able;
    receive_from(process, &is_able, sizeof is_able);
    return is_able;
}

struct reading process_take_reading(struct process *process)
{
    struct reading reading;
    send_to(process, "", 1);
    receive_from(process, &reading, sizeof reading);
    return reading;
}

void process_stop(struct process *process)
{
    if (process->id)
        reap(process);
}
