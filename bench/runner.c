#include "runner.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_REPETITIONS 15
#define PATIENCE_SECONDS 300
#define SMOKE_SIZE 8192

const char *const mode_names[MODE_COUNT] = {"usual", "one-thread", "one-core"};

static const struct rivalry against_plain = {"plain", 0.9};

struct process {
    pid_t id; /* 0: not running */
    int socket;
    double values[MAX_REPETITIONS], asides[MAX_REPETITIONS];
};

static const struct rivalry *rivalry_of(const struct result *result, const struct contender *contender)
{
    if (result->mode != USUAL)
        return contender_matches(contender, against_plain.peers) ? &against_plain : NULL;
    for (size_t i = 0; i < MAX_RIVALRIES; i++)
        if (contender_matches(contender, result->row->rivalries[i].peers))
            return &result->row->rivalries[i];
    return NULL;
}

static void choose_entrants(struct result *result, const struct settings *settings)
{
    const struct row *row = result->row;
    const struct contender *contender;
    for (size_t i = 0; (contender = contender_at(i)); i++) {
        if (contender->kind != row->kind || !contender_matches(contender, settings->contenders))
            continue;
        const struct rivalry *rivalry = rivalry_of(result, contender);
        bool is_subject = contender_matches(contender, row->subject ? row->subject : "creel");
        bool is_shown = row->scope == EVERY_MODE && contender_matches(contender, against_plain.peers);
        if (!is_subject && !rivalry && !is_shown)
            continue;
        CHECK(result->count < MAX_ENTRANTS);
        if (is_subject)
            result->subject = &result->entrants[result->count];
        result->entrants[result->count++] = (struct entrant){.contender = contender, .rivalry = rivalry};
    }
}

static void cast_threads(struct trial *trial, struct result *result, size_t threads)
{
    const struct row *row = trial->row;
    trial->threads = result->mode == ONE_THREAD || row->workload->cast == ALONE ? 1 : threads;
    if (row->workload->cast != TWO_SIDES || result->mode == ONE_THREAD || (threads == 1 && !row->producers)) {
        snprintf(result->threads, sizeof result->threads, "%zu", trial->threads);
        return;
    }
    trial->producers = row->producers ? row->producers : threads / 2;
    trial->consumers = row->consumers ? row->consumers : threads - threads / 2;
    trial->threads = trial->producers + trial->consumers;
    snprintf(result->threads, sizeof result->threads, "%zu+%zu", trial->producers, trial->consumers);
}

/* The body of a contender's process: one reading for each byte that arrives. */
static _Noreturn void serve(struct trial *trial, int socket)
{
    const struct workload *workload = trial->row->workload;
    alarm(PATIENCE_SECONDS); /* a lost item would otherwise hang the run */
    if (workload->prepare)
        workload->prepare(trial);
    if (workload->cast != ALONE) { /* a short run that is not counted takes the first page faults */
        int64_t duration = trial->duration;
        trial->duration /= 4;
        workload->measure(trial);
        trial->duration = duration;
    }
    for (char request; read(socket, &request, 1) == 1; alarm(0)) {
        alarm(PATIENCE_SECONDS);
        struct reading reading = workload->measure(trial);
        CHECK(write(socket, &reading, sizeof reading) == sizeof reading);
    }
    _exit(EXIT_SUCCESS);
}

static void start_process(struct process *process, struct trial *trial)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    process->id = fork();
    CHECK(process->id >= 0);
    if (process->id == 0) {
        close(ends[0]);
        serve(trial, ends[1]);
    }
    close(ends[1]);
    process->socket = ends[0];
}

/* Later processes hold copies of the socket, so closing it would not be noticed. */
static int stop_process(struct process *process)
{
    int status;
    shutdown(process->socket, SHUT_WR);
    CHECK(waitpid(process->id, &status, 0) == process->id);
    close(process->socket);
    process->id = 0;
    return status;
}

static void stop_processes(struct process *processes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (processes[i].id)
            stop_process(&processes[i]);
}

static void take_reading(struct process *process, struct trial *trial, size_t repetition)
{
    if (!process->id)
        start_process(process, trial);
    struct reading reading;
    if (send(process->socket, "", 1, MSG_NOSIGNAL) != 1 ||
        read(process->socket, &reading, sizeof reading) != sizeof reading) {
        int status = stop_process(process);
        fail("%s failed in %s: %s", trial->contender->name, trial->row->name,
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above");
    }
    process->values[repetition] = reading.value;
    process->asides[repetition] = reading.aside;
    if (trial->row->workload->cast == ALONE)
        stop_process(process);
}

static void summarize(struct entrant *entrant, struct process *process, size_t repetitions)
{
    entrant->lower_quartile = quantile(process->values, repetitions, 0.25);
    entrant->median = quantile(process->values, repetitions, 0.5);
    entrant->upper_quartile = quantile(process->values, repetitions, 0.75);
    entrant->aside = quantile(process->asides, repetitions, 0.5);
}

/* One reading from each contender. Returns the percentage of the machine's time that was stolen meanwhile. */
static double run_round(const struct result *result, struct process *processes, struct trial *trial,
                        size_t repetition)
{
    struct ticks before = team_ticks();
    for (size_t turn = 0; turn < result->count; turn++) {
        size_t i = (repetition + turn) % result->count; /* nobody always goes first */
        trial->contender = result->entrants[i].contender;
        take_reading(&processes[i], trial, repetition);
    }
    struct ticks after = team_ticks();
    return after.all > before.all
               ? 100 * (double)(after.stolen - before.stolen) / (double)(after.all - before.all)
               : 0;
}

/* A disturbed round is thrown away whole, without a look at its readings. */
static void take_turns(struct result *result, struct trial *trial, int64_t wait)
{
    struct process *processes = allocate_apart(result->count * sizeof *processes);
    int64_t give_up = creel_now() + wait;
    for (size_t repetition = 0; repetition < result->repetitions; repetition++) {
        double stolen;
        while ((stolen = run_round(result, processes, trial, repetition)) >= TOO_MUCH_STOLEN &&
               creel_now() < give_up)
            if (!trial->row->workload->prepare) /* then each reading leaves a container behind */
                stop_processes(processes, result->count);
        result->stolen += stolen / (double)result->repetitions;
    }
    stop_processes(processes, result->count);
    for (size_t i = 0; i < result->count; i++)
        summarize(&result->entrants[i], &processes[i], result->repetitions);
    free(processes);
}

void run_row(const struct row *row, enum mode mode, const struct settings *settings, struct result *result)
{
    *result = (struct result){.row = row, .mode = mode, .repetitions = settings->repetitions};
    if (result->repetitions == 0)
        result->repetitions = settings->smoke || row->workload->cast == ALONE ? 1 : DEFAULT_REPETITIONS;
    choose_entrants(result, settings);
    if (result->count == 0)
        return;

    struct trial trial = {.row = row,
                          .size = settings->smoke ? smaller(row->size, SMOKE_SIZE) : row->size,
                          .duration = settings->duration,
                          .words_path = settings->words_path,
                          .key_budget = settings->smoke ? SMOKE_SIZE : 1 << 20};
    cast_threads(&trial, result, settings->threads);
    if (row->workload->plan)
        row->workload->plan(&trial);
    take_turns(result, &trial, settings->wait);
    keys_free(&trial.keys);
}
