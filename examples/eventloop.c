/* A libuv loop that hands jobs to workers and collects their results. It never blocks on a queue and needs no
 * timer: each queue has a descriptor that tells the loop when a call would not wait. */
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

enum { CAPACITY = 64 };

struct result {
    uint64_t number;
    uint64_t steps;
};
CREEL_DEFINE_QUEUE(job_queue, uint64_t);
CREEL_DEFINE_QUEUE(result_queue, struct result);

struct service {
    job_queue *jobs;
    result_queue *results;
    /* The rest is the loop's alone. */
    uint64_t wanted, sent, received, steps;
    struct result longest;
};

static void *work(void *ctx)
{
    const struct service *service = ctx;
    struct result result;
    while (job_queue_get(service->jobs, &result.number, CREEL_FOREVER) == CREEL_OK) {
        result.steps = 0;
        for (uint64_t n = result.number; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
            result.steps++;
        check(result_queue_put(service->results, result, CREEL_FOREVER));
    }
    return NULL;
}

static void check_uv(int error)
{
    if (error < 0)
        errx(EXIT_FAILURE, "libuv: %s", uv_strerror(error));
}

/* Both callbacks do a bounded share of work. If there is more, the descriptor stays readable. */
static void send_jobs(uv_poll_t *poll, int error, int events)
{
    (void)events;
    check_uv(error);
    struct service *service = poll->data;
    for (int i = 0; i < CAPACITY && service->sent < service->wanted; i++) {
        const creel_status status = job_queue_put(service->jobs, service->sent + 1, CREEL_NOWAIT);
        if (status == CREEL_FULL)
            return;
        check(status);
        service->sent++;
    }
    if (service->sent == service->wanted)
        uv_close((uv_handle_t *)poll, NULL);
}

static void receive_results(uv_poll_t *poll, int error, int events)
{
    (void)events;
    check_uv(error);
    struct service *service = poll->data;
    struct result results[CAPACITY];
    size_t count;
    const creel_status status =
        result_queue_get_many(service->results, results, CAPACITY, &count, CREEL_NOWAIT);
    if (status == CREEL_EMPTY)
        return;
    check(status);

    for (size_t i = 0; i < count; i++) {
        const struct result best = service->longest;
        if (results[i].steps > best.steps ||
            (results[i].steps == best.steps && results[i].number < best.number))
            service->longest = results[i];
        service->steps += results[i].steps;
    }
    service->received += count;
    if (service->received == service->wanted)
        uv_close((uv_handle_t *)poll, NULL);
}

/* Room to put, like an item to get, shows as readable. */
static void start_poll(uv_poll_t *poll, creel_queue *queue, creel_readiness readiness, uv_poll_cb callback)
{
    int fd;
    check(creel_queue_fd(queue, readiness, &fd));
    check_uv(uv_poll_init(uv_default_loop(), poll, fd));
    check_uv(uv_poll_start(poll, UV_READABLE, callback));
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

    const creel_queue_options bounded = {.capacity = CAPACITY};
    check(job_queue_create(&service.jobs, &bounded));
    check(result_queue_create(&service.results, &bounded));
    uv_poll_t sender = {.data = &service};
    uv_poll_t receiver = {.data = &service};
    start_poll(&sender, job_queue_untyped(service.jobs), CREEL_CAN_PUT, send_jobs);
    start_poll(&receiver, result_queue_untyped(service.results), CREEL_CAN_GET, receive_results);
    const struct threads workers = start_threads(threads, work, &service);

    /* The loop ends when both polls have closed, which they must before the queues close
     * their descriptors. */
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    check_uv(uv_loop_close(uv_default_loop()));
    check(job_queue_close(service.jobs));
    join_threads(workers);
    job_queue_destroy(service.jobs);
    result_queue_destroy(service.results);

    printf("%" PRIu64 " results, %" PRIu64 " steps; %" PRIu64 " takes the most, %" PRIu64 "\n",
           service.received, service.steps, service.longest.number, service.longest.steps);
    check_output();
    return EXIT_SUCCESS;
}
