/* Workers that factor numbers, taken from a mailbox on a file or on a broker. Only open_jobs knows which. */
#include "support.h"

#include <creel/amqp.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char help[] =
    "usage: worker [-b] [-t THREADS] MAILBOX\n"
    "Prints the prime factors of each number in MAILBOX, until it is sealed or a signal comes.\n"
    "  -b          MAILBOX is a queue on the broker that $CREEL_AMQP_URL names, not a file\n"
    "  -t THREADS  how many numbers to work on at once (2)\n";

struct crew {
    creel_mailbox *jobs;
    creel_event *stop;
};

static void report(const char *problem, void *name)
{
    complain(name, problem);
}

static creel_status open_jobs(creel_mailbox **jobs, char *name, bool is_on_broker, size_t threads)
{
    if (!is_on_broker)
        return creel_mailbox_open(jobs, name, NULL);
    const creel_amqp_options options = {.max_taken = threads, .report = report, .ctx = name};
    const char *urls = getenv("CREEL_AMQP_URL");
    return creel_amqp_open(jobs, urls ? urls : "", name, &options, creel_ms(30000));
}

static void print_factors(const char *job, size_t size)
{
    uint64_t number = strtoull(job, NULL, 10);
    if (size == 0 || size > 15 || strspn(job, "0123456789") != size) {
        complain(job, "not a number of up to 15 digits");
        return;
    }
    char line[256];
    int length = snprintf(line, sizeof line, "%" PRIu64 ":", number);
    for (uint64_t factor = 2; number > 1; factor++) {
        if (factor * factor > number)
            factor = number;
        for (; number % factor == 0; number /= factor)
            length += snprintf(line + length, sizeof line - (size_t)length, " %" PRIu64, factor);
    }
    puts(line);
    check_output();
}

/* Gets a job of any size, as a string. */
static creel_status get_job(creel_mailbox *jobs, char **job, size_t *room, creel_receipt *receipt)
{
    creel_status status;
    while ((status = creel_mailbox_get(jobs, *job, *room, receipt, CREEL_FOREVER)) == CREEL_TOO_BIG) {
        *room = (size_t)receipt->size;
        *job = check_memory(realloc(*job, *room + 1));
    }
    (*job)[status == CREEL_OK ? receipt->size : 0] = '\0';
    return status;
}

static void *work(void *arg)
{
    const struct crew *crew = arg;
    creel_stop_on(crew->stop);
    size_t room = 15;
    char *job = check_memory(malloc(room + 1));
    creel_receipt receipt;
    creel_status status = CREEL_CANCELLED;
    while (!creel_stop_requested() && (status = get_job(crew->jobs, &job, &room, &receipt)) == CREEL_OK) {
        print_factors(job, (size_t)receipt.size);
        /* Only now is the job finished. If a broker's connection was lost meanwhile, it will come again. */
        status = creel_mailbox_done(crew->jobs, &receipt);
        check(status == CREEL_NOT_OWNER ? CREEL_OK : status);
        status = CREEL_CANCELLED;
    }
    free(job);
    if (status == CREEL_CLOSED)
        kill(getpid(), SIGTERM); /* the main thread waits for nothing else */
    else if (status != CREEL_CANCELLED)
        die(status);
    return NULL;
}

int main(int argc, char **argv)
{
    bool is_on_broker = false;
    size_t threads = 2;
    for (int option; (option = getopt(argc, argv, "bht:")) != -1;) {
        if (option == 'b')
            is_on_broker = true;
        else if (option == 't')
            threads = parse_number("threads", optarg, 1, MAX_THREADS);
        else
            usage(option, help);
    }
    if (optind != argc - 1)
        usage('?', help);

    struct crew crew;
    check(open_jobs(&crew.jobs, argv[optind], is_on_broker, threads));
    check(creel_event_create(&crew.stop));
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    const struct threads workers = start_threads(threads, work, &crew);
    int received;
    sigwait(&signals, &received);
    creel_event_set(crew.stop);
    join_threads(workers);
    creel_mailbox_destroy(crew.jobs);
    creel_event_destroy(crew.stop);
}
