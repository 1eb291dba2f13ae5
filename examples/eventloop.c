/* A libuv loop that hands jobs to a pool and collects their results. It never blocks and needs no timer: the
 * finished jobs come back through a queue, whose descriptor tells the loop when a get would not wait. */
#include "support.h"

#include <creel.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>

static const char help[] = "eventloop [--threads N] [--jobs N]\n"
                           "Counts the Collatz steps of each number from 1 up, one job to a number.\n"
                           "  --threads N  workers (default 4)\n"
                           "  --jobs N     numbers (default 100000)";

/* Only this many jobs are out at once, so neither the pool nor the queue needs a bound of its own. */
enum { JOBS_AT_ONCE = 128 };

struct result {
    uint64_t number;
    uint64_t steps;
};

struct job;
CREEL_DEFINE_QUEUE(job_queue, struct job *);

struct job {
    struct result result;
    job_queue *finished;
};

/* The loop's alone. */
struct service {
    creel_pool *pool;
    job_queue *finished;
    uint64_t wanted, sent, received, steps;
    struct result longest;
};

static creel_status count_steps(void *unused, void *ctx)
{
    (void)unused;
    struct job *job = ctx;
    for (uint64_t n = job->result.number; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
        job->result.steps++;
    check(job_queue_put(job->finished, job, CREEL_NOWAIT));
    return CREEL_OK;
}

static void check_uv(int error)
{
    if (error < 0)
        errx(EXIT_FAILURE, "libuv: %s", uv_strerror(error));
}

/* Gives the job the next number, if any is left. */
static void send_job(struct service *service, struct job *job)
{
    if (service->sent == service->wanted)
        return;
    *job = (struct job){.result = {.number = ++service->sent}, .finished = service->finished};
    check(
        creel_pool_submit(service->pool, &(creel_task){.run = count_steps, .ctx = job}, NULL, CREEL_NOWAIT));
}

/* Each call does a bounded share of work. If there is more, the descriptor stays readable. */
static void receive_jobs(uv_poll_t *poll, int error, int events)
{
    (void)events;
    check_uv(error);
    struct service *service = poll->data;
    struct job *jobs[JOBS_AT_ONCE];
    size_t count;
    const creel_status status =
        job_queue_get_many(service->finished, jobs, JOBS_AT_ONCE, &count, CREEL_NOWAIT);
    if (status == CREEL_EMPTY)
        return;
    check(status);

    for (size_t i = 0; i < count; i++) {
        const struct result result = jobs[i]->result;
        const struct result best = service->longest;
        if (result.steps > best.steps || (result.steps == best.steps && result.number < best.number))
            service->longest = result;
        service->steps += result.steps;
        send_job(service, jobs[i]);
    }
    service->received += count;
    if (service->received == service->wanted)
        uv_close((uv_handle_t *)poll, NULL);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"threads", required_argument, NULL, 'n'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct service service = {.wanted = 100000, .longest = {.number = 1}};
    size_t threads = 4;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'n')
            threads = parse_number("--threads", optarg, 1, MAX_THREADS);
        else if (option == 'j')
            service.wanted = parse_number("--jobs", optarg, 1, 1000000000);
        else
            usage(option, help);
    }
    if (optind < argc)
        usage('?', help);

    check(creel_pool_create(&service.pool, &(creel_pool_options){.threads = threads}));
    check(job_queue_create(&service.finished, NULL));
    int fd;
    check(job_queue_fd(service.finished, CREEL_CAN_GET, &fd));
    uv_poll_t receiver = {.data = &service};
    check_uv(uv_poll_init(uv_default_loop(), &receiver, fd));
    check_uv(uv_poll_start(&receiver, UV_READABLE, receive_jobs));
    struct job jobs[JOBS_AT_ONCE];
    for (size_t i = 0; i < JOBS_AT_ONCE; i++)
        send_job(&service, &jobs[i]);

    /* The loop ends when the poll has closed, which it must before the queue closes its descriptor. */
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    check_uv(uv_loop_close(uv_default_loop()));
    creel_pool_destroy(service.pool);
    job_queue_destroy(service.finished);

    printf("%" PRIu64 " results, %" PRIu64 " steps; %" PRIu64 " takes the most, %" PRIu64 "\n",
           service.received, service.steps, service.longest.number, service.longest.steps);
    check_output();
    return EXIT_SUCCESS;
}
