/* usage: mailbox-bench [--smoke]
 * The mailbox against Boost.Interprocess and a pipe; what an idle waiter costs; and how opening and draining
 * grow with the file. Contenders take turns in short rounds, and a ratio is the median of the rounds' ratios.
 */
#include "channel.h"

#include <creel/mailbox.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 11, LARGEST = 4096, MOST_PROCESSES = 8, BUFFERED_BYTES = 1 << 20 };

static bool is_smoke;

typedef struct row {
    size_t size, pairs, messages;
} row;

static struct {
    atomic_size_t ready;
    struct {
        int64_t start, end;
        uint64_t sum;
    } reports[MOST_PROCESSES];
} * shared;

static void pin_round_robin(size_t index)
{
    cpu_set_t allowed, one;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    size_t skip = index % (size_t)CPU_COUNT(&allowed), cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || skip-- > 0)
        cpu++;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* Each message has its number at both ends. The first half of the processes send, and the rest receive. */
static void take_part(const channel *through, const row *load, size_t index)
{
    static uint64_t message[LARGEST / sizeof(uint64_t)];
    const size_t each = load->messages / load->pairs, last = load->size / sizeof *message - 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pin_round_robin(index);
    through->attach();
    for (shared->ready++; shared->ready < 2 * load->pairs;)
        sched_yield();

    uint64_t sum = 0;
    shared->reports[index].start = clock_now();
    for (size_t i = 0; i < each; i++) {
        if (index < load->pairs) {
            message[0] = message[last] = index * each + i;
            through->send(message, load->size);
        } else {
            through->receive(message, load->size);
            CHECK(message[0] == message[last]);
            sum += message[0];
        }
    }
    shared->reports[index].end = clock_now();
    shared->reports[index].sum = sum;
}

/* In millions of messages a second. */
static double measure_rate(const channel *through, const row *load)
{
    through->create(load->size, BUFFERED_BYTES / load->size);
    shared->ready = 0;
    fflush(stdout);
    for (size_t i = 0; i < 2 * load->pairs; i++) {
        const pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            take_part(through, load, i);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    through->destroy();

    int64_t start = INT64_MAX, end = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < 2 * load->pairs; i++) {
        start = shared->reports[i].start < start ? shared->reports[i].start : start;
        end = shared->reports[i].end > end ? shared->reports[i].end : end;
        sum += shared->reports[i].sum;
    }
    CHECK(sum == (uint64_t)load->messages * (load->messages - 1) / 2);
    return (double)load->messages * 1e3 / (double)(end - start);
}

static void compare(row load)
{
    const channel *const channels[] = {&mailbox_channel, &boost_channel, &pipe_channel};
    enum { CHANNELS = COUNT_OF(channels) };
    const size_t rounds = is_smoke ? 1 : ROUNDS;
    if (is_smoke)
        load.messages = 1000;
    double rates[CHANNELS][ROUNDS] = {0}, ratios[CHANNELS][ROUNDS] = {0};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < CHANNELS; turn++) {
            const size_t i = (round + turn) % CHANNELS;
            if (channels[i]->create)
                rates[i][round] = measure_rate(channels[i], &load);
        }
        for (size_t i = 1; i < CHANNELS; i++)
            ratios[i][round] = channels[i]->create ? rates[0][round] / rates[i][round] : 0;
    }

    printf("| %zu bytes, %zu+%zu | %.2f |", load.size, load.pairs, load.pairs,
           quantile(rates[0], rounds, 0.5));
    for (size_t i = 1; i < CHANNELS; i++) {
        if (channels[i]->create)
            printf(" %.2f | %.1f (%.1f to %.1f) |", quantile(rates[i], rounds, 0.5),
                   quantile(ratios[i], rounds, 0.5), quantile(ratios[i], rounds, 0.25),
                   quantile(ratios[i], rounds, 0.75));
        else
            printf(" %s is not installed | |", channels[i]->name);
    }
    putchar('\n');
}

static int64_t cpu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Another handle holds a message, so the waiter also has an owner to keep asking about. */
static void measure_idle_waiter(void)
{
    creel_mailbox *holder, *waiter;
    creel_receipt receipt;
    CHECK(creel_mailbox_open(&holder, mailbox_path(), NULL) == CREEL_OK);
    CHECK(creel_mailbox_open(&waiter, mailbox_path(), NULL) == CREEL_OK && unlink(mailbox_path()) == 0);
    CHECK(creel_mailbox_put(holder, NULL, 0, CREEL_NOWAIT) == CREEL_OK);
    CHECK(creel_mailbox_get(holder, NULL, 0, &receipt, CREEL_NOWAIT) == CREEL_OK);
    const int64_t length = is_smoke ? 60 * MILLISECOND : 5 * SECOND, before = cpu_now();
    CHECK(creel_mailbox_get(waiter, NULL, 0, &receipt, creel_ns(length)) == CREEL_EMPTY);
    printf("\nAn idle waiter takes %.3f%% of a core.\n", 100 * (double)(cpu_now() - before) / (double)length);
    creel_mailbox_destroy(holder);
    creel_mailbox_destroy(waiter);
}

/* A consumer takes a message, and is killed at some point of another's wait for it. */
static double time_redelivery(creel_mailbox *mailbox, int64_t life)
{
    creel_receipt receipt;
    CHECK(creel_mailbox_put(mailbox, NULL, 0, CREEL_NOWAIT) == CREEL_OK);
    shared->ready = 0;
    fflush(stdout);
    if (fork() == 0) {
        CHECK(creel_mailbox_open(&mailbox, mailbox_path(), NULL) == CREEL_OK);
        CHECK(creel_mailbox_get(mailbox, NULL, 0, &receipt, CREEL_NOWAIT) == CREEL_OK);
        shared->ready = 1;
        sleep_until(clock_now() + life);
        shared->reports[0].end = clock_now();
        raise(SIGKILL);
    }
    while (shared->ready == 0)
        sched_yield();
    CHECK(creel_mailbox_get(mailbox, NULL, 0, &receipt, CREEL_FOREVER) == CREEL_OK &&
          receipt.deliveries == 2);
    const int64_t delay = clock_now() - shared->reports[0].end;
    CHECK(creel_mailbox_done(mailbox, &receipt) == CREEL_OK && wait(NULL) > 0);
    return (double)delay / 1e6;
}

static void measure_redelivery(void)
{
    enum { DEATHS = 50 };
    const size_t deaths = is_smoke ? 1 : DEATHS;
    double delays[DEATHS];
    creel_mailbox *mailbox;
    CHECK(creel_mailbox_open(&mailbox, mailbox_path(), NULL) == CREEL_OK);
    for (size_t i = 0; i < deaths; i++)
        delays[i] = time_redelivery(mailbox, (int64_t)(i + 1) * MILLISECOND);
    printf("A dead consumer's message comes back after a median of %.0f ms, and at most %.0f ms.\n",
           quantile(delays, deaths, 0.5), quantile(delays, deaths, 1));
    creel_mailbox_destroy(mailbox);
    unlink(mailbox_path());
}

/* The milliseconds that it takes to open a full file alone, and to drain it. */
static void open_and_drain(size_t capacity, double *opening, double *draining)
{
    creel_mailbox *mailbox;
    uint64_t message[8] = {0};
    CHECK(creel_mailbox_open(&mailbox, mailbox_path(), &(creel_mailbox_options){.capacity = capacity}) ==
          CREEL_OK);
    while (creel_mailbox_put(mailbox, message, sizeof message, CREEL_NOWAIT) == CREEL_OK)
        message[0]++;
    creel_mailbox_destroy(mailbox);

    const int64_t start = clock_now();
    CHECK(creel_mailbox_open(&mailbox, mailbox_path(), NULL) == CREEL_OK);
    const int64_t opened = clock_now();
    size_t count = 0;
    for (creel_receipt receipt;
         creel_mailbox_get(mailbox, message, sizeof message, &receipt, CREEL_NOWAIT) == CREEL_OK; count++)
        CHECK(message[0] == count && creel_mailbox_done(mailbox, &receipt) == CREEL_OK);
    *draining = (double)(clock_now() - opened) / 1e6;
    *opening = (double)(opened - start) / 1e6;
    CHECK(count == capacity / 128 && unlink(mailbox_path()) == 0);
    creel_mailbox_destroy(mailbox);
}

static void measure_growth(void)
{
    const size_t small = is_smoke ? 16 << 10 : 16 << 20, rounds = is_smoke ? 1 : ROUNDS;
    double times[4][ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        open_and_drain(small, &times[0][round], &times[2][round]);
        open_and_drain(10 * small, &times[1][round], &times[3][round]);
    }
    for (size_t i = 0; i < 4; i += 2) {
        const double once = quantile(times[i], rounds, 0.5), tenfold = quantile(times[i + 1], rounds, 0.5);
        printf("%s a full file of %zu KiB takes %.2f ms, and one ten times as large %.1f times as long.\n",
               i == 0 ? "Opening" : "Draining", small >> 10, once, tenfold / once);
    }
}

int main(int argc, char **argv)
{
    is_smoke = argc == 2 && strcmp(argv[1], "--smoke") == 0;
    if (argc > 1 && !is_smoke)
        fail("usage: mailbox-bench [--smoke]");
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);

    puts(
        "Millions of messages a second, with room for 1 MiB of them. A ratio is the mailbox's rate over the\n"
        "other's: the median of the rounds, and their quartiles.\n\n"
        "| messages, processes | mailbox | Boost | ratio | pipe | ratio |\n|---|---|---|---|---|---|");
    const row rows[] = {{64, 1, 1000000}, {64, 4, 1000000}, {LARGEST, 1, 200000}, {LARGEST, 4, 200000}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        compare(rows[i]);
    measure_idle_waiter();
    measure_redelivery();
    measure_growth();
    return 0;
}
