#include "proof/soak.h"

#include "base/host.h"

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 64, STACK_BYTES = 256 * 1024, DEFAULT_SECONDS = 2, MAX_SECONDS = 1000000 };
enum { GRACE_SECONDS = 120, SIGNALS_FOR_EACH_CANCEL = 4, USAGE_ERROR = 2 };

enum { MAX_AREAS = 32 };
static const area *areas[MAX_AREAS];
static size_t area_count;

void soak_register(const area *added)
{
    if (area_count == MAX_AREAS)
        abort();
    areas[area_count++] = added;
}

static tally stopping, steps, timeouts, signals, cancellations;

/* Counts alone would let a token retired twice hide one that was lost, so serial numbers are summed too. */
static struct {
    tally count, serials;
} made, retired;

struct token {
    uint64_t serial;
    int64_t value;
};

void soak_fail(const char *file, int line, const char *condition)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &(int){0});
    fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    abort();
}

uint64_t tally_add(tally *sum, uint64_t amount)
{
    return atomic_fetch_add_explicit(sum, amount, memory_order_relaxed) + amount;
}

uint64_t tally_read(tally *sum)
{
    return tally_add(sum, 0);
}

token *token_new(int64_t value)
{
    token *item = malloc(sizeof *item);
    EXPECT(item);
    *item = (token){.serial = tally_add(&made.count, 1), .value = value};
    tally_add(&made.serials, item->serial);
    return item;
}

int64_t token_value(const token *item)
{
    return item->value;
}

int64_t token_retire(token *item)
{
    const int64_t value = item->value;
    tally_add(&retired.count, 1);
    tally_add(&retired.serials, item->serial);
    free(item);
    return value;
}

static bool copy_token(void *item, void *ctx)
{
    (void)ctx;
    *(token **)item = token_new((*(token **)item)->value);
    return true;
}

static void drop_token(void *item, void *ctx)
{
    (void)ctx;
    token_retire(*(token **)item);
}

static int compare_tokens(const void *a, const void *b, void *ctx)
{
    return creel_type_int64.compare(&(*(token *const *)a)->value, &(*(token *const *)b)->value, ctx);
}

const creel_type token_type = {
    .size = sizeof(token *), .copy = copy_token, .drop = drop_token, .compare = compare_tokens};

size_t choose(worker *self, size_t bound)
{
    self->seed ^= self->seed << 13;
    self->seed ^= self->seed >> 7;
    self->seed ^= self->seed << 17;
    return (size_t)(self->seed % bound);
}

bool served(const worker *self, creel_status status, creel_status ran_out)
{
    if (status == ran_out) {
        EXPECT(creel_now() >= self->deadline);
        tally_add(&timeouts, 1);
    } else if (status != CREEL_OK) {
        EXPECT(status == CREEL_CLOSED && tally_read(&stopping));
    }
    return status == CREEL_OK;
}

static void choose_timeout(worker *self)
{
    const int64_t brief = (int64_t)choose(self, 2 * CREEL_MILLISECOND);
    const size_t kind = choose(self, 64);
    self->deadline = creel_now() + brief;
    self->timeout = kind % 2 ? creel_ns(brief) : creel_until(self->deadline);
    if (kind >= 32) {
        self->timeout = CREEL_NOWAIT;
        self->deadline = 0;
    } else if (kind == 0) {
        self->timeout = CREEL_FOREVER;
        self->deadline = INT64_MAX;
    }
}

static void *work(void *arg)
{
    worker *self = arg;
    while (!tally_read(&stopping)) {
        choose_timeout(self);
        areas[choose(self, area_count)]->step(self);
        tally_add(&steps, 1);
    }
    return NULL;
}

static void start(worker *self)
{
    pthread_attr_t attributes;
    EXPECT(pthread_attr_init(&attributes) == 0);
    EXPECT(pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0);
    EXPECT(pthread_create(&self->thread, &attributes, work, self) == 0);
    pthread_attr_destroy(&attributes);
}

/* Only a wait or a loader can act on the cancellation: the workers have no other cancellation point. */
static void cancel_and_replace(worker *victim)
{
    void *result;
    EXPECT(pthread_cancel(victim->thread) == 0);
    EXPECT(pthread_join(victim->thread, &result) == 0 && result == PTHREAD_CANCELED);
    tally_add(&cancellations, 1);
    start(victim);
}

static void count_signal(int number)
{
    (void)number;
    tally_add(&signals, 1);
}

/* A hang ends the run by SIGALRM. Without SA_RESTART, each signal interrupts the wait that it lands in. */
static void signal_and_cancel(worker *workers, long seconds)
{
    worker chooser = {.seed = (uint64_t)creel_now() | 1};
    const int64_t end = creel_now() + seconds * CREEL_SECOND;
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL) == 0);
    do {
        alarm(GRACE_SECONDS);
        for (size_t i = 0; i < SIGNALS_FOR_EACH_CANCEL; i++)
            EXPECT(pthread_kill(workers[choose(&chooser, WORKERS)].thread, SIGUSR1) == 0);
        cancel_and_replace(&workers[choose(&chooser, WORKERS)]);
        nanosleep(&(struct timespec){.tv_nsec = CREEL_MILLISECOND / 4}, NULL);
    } while (creel_now() < end);
}

static void soak(long seconds)
{
    static worker workers[WORKERS];
    for (size_t i = 0; i < area_count; i++)
        areas[i]->open();
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i].seed = (uint64_t)creel_now() * WORKERS + i;
        start(&workers[i]);
    }
    signal_and_cancel(workers, seconds);
    tally_add(&stopping, 1);
    for (size_t i = 0; i < area_count; i++)
        if (areas[i]->stop)
            areas[i]->stop();
    for (size_t i = 0; i < WORKERS; i++)
        EXPECT(pthread_join(workers[i].thread, NULL) == 0);
    for (size_t i = 0; i < area_count; i++)
        areas[i]->audit();
    EXPECT(tally_read(&retired.count) == tally_read(&made.count));
    EXPECT(tally_read(&retired.serials) == tally_read(&made.serials));
}

/* Gives 0 for a bad command line. */
static long parse_seconds(int argc, char **argv)
{
    static const struct option options[] = {{"seconds", required_argument, NULL, 's'}, {0}};
    long seconds = DEFAULT_SECONDS;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option != 's')
            return 0;
        char *end;
        seconds = strtol(optarg, &end, 10);
        if (*end || seconds < 1 || seconds > MAX_SECONDS)
            return 0;
    }
    return optind == argc ? seconds : 0;
}

int main(int argc, char **argv)
{
    const long seconds = parse_seconds(argc, argv);
    if (seconds == 0) {
        fprintf(stderr, "usage: soak [--seconds N], with N from 1 to %d\n", MAX_SECONDS);
        return USAGE_ERROR;
    }
    soak(seconds);
    printf("%d threads for %ld s on the %s mutex: %" PRIu64 " steps, %" PRIu64 " timeouts, %" PRIu64
           " signals, %" PRIu64 " cancellations; all %" PRIu64 " items accounted for\n",
           WORKERS, seconds, creel_host.fast_mutex ? "fast" : "pthread", tally_read(&steps),
           tally_read(&timeouts), tally_read(&signals), tally_read(&cancellations), tally_read(&made.count));
    return EXIT_SUCCESS;
}
