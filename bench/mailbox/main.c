/* usage: mailbox-bench [--smoke | LIBRARY]
 * The mailbox in memory, against Boost.Interprocess, a pipe and the mailbox of another build's LIBRARY; in
 * the current folder, against SQLite; what an idle waiter costs; and how its times grow with the file.
 * Contenders take turns in short rounds, and a ratio is the median of the rounds' ratios. */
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

enum { ROUNDS = 11, LARGEST = 4096, MOST_PROCESSES = 16, MOST_CHANNELS = 4, BUFFERED_BYTES = 1 << 20 };

static bool is_smoke;

/* With no receivers, the channel stores all the messages. */
typedef struct row {
    size_t size, senders, receivers, batch, messages;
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

/* Each message has its number at both ends. The first processes send, and the rest receive. */
static void take_part(const channel *through, const row *load, size_t index)
{
    static uint64_t message[LARGEST / sizeof(uint64_t)];
    const size_t each = load->messages / load->senders, last = load->size / sizeof *message - 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (load->receivers > 0)
        pin_round_robin(index);
    through->attach();
    for (shared->ready++; shared->ready < load->senders + load->receivers;)
        sched_yield();

    uint64_t sum = 0;
    shared->reports[index].start = clock_now();
    for (size_t i = 0; i < each; i += load->batch) {
        if (load->batch > 1) {
            through->send_batch(message, load->size, load->batch);
        } else if (index < load->senders) {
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

/* In thousands of messages a second. */
static double measure_rate(const channel *through, const row *load)
{
    through->create(load->size, load->receivers > 0 ? BUFFERED_BYTES / load->size : load->messages);
    shared->ready = 0;
    fflush(stdout);
    for (size_t i = 0; i < load->senders + load->receivers; i++) {
        const pid_t child = fork();
        CHECK(child >= 0);
        if (child == 0) {
            take_part(through, load, i);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    CHECK(load->receivers > 0 || through->count_stored() == load->messages);
    through->destroy();

    int64_t start = INT64_MAX, end = 0;
    uint64_t sum = 0;
    for (size_t i = 0; i < load->senders + load->receivers; i++) {
        start = shared->reports[i].start < start ? shared->reports[i].start : start;
        end = shared->reports[i].end > end ? shared->reports[i].end : end;
        sum += shared->reports[i].sum;
    }
    CHECK(load->receivers == 0 || sum == (uint64_t)load->messages * (load->messages - 1) / 2);
    return (double)load->messages * 1e6 / (double)(end - start);
}

static void compare(row load, const channel *const *channels, size_t count)
{
    const size_t rounds = is_smoke ? 1 : ROUNDS;
    if (is_smoke)
        load.messages = load.receivers > 0 ? 1000 : 2 * load.senders * load.batch;
    double rates[MOST_CHANNELS][ROUNDS] = {0}, ratios[MOST_CHANNELS][ROUNDS] = {0};
    for (size_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            const size_t i = (round + turn) % count;
            if (channels[i]->create)
                rates[i][round] = measure_rate(channels[i], &load);
        }
        for (size_t i = 1; i < count; i++)
            ratios[i][round] = channels[i]->create ? rates[0][round] / rates[i][round] : 0;
    }

    printf("| %zu bytes, %zu+%zu", load.size, load.senders, load.receivers);
    if (load.batch > 1)
        printf(", batches of %zu", load.batch);
    printf(" | %.1f |", quantile(rates[0], rounds, 0.5));
    for (size_t i = 1; i < count; i++) {
        if (channels[i]->create)
            printf(" %.1f | %.2f (%.2f to %.2f) |", quantile(rates[i], rounds, 0.5),
                   quantile(ratios[i], rounds, 0.5), quantile(ratios[i], rounds, 0.25),
                   quantile(ratios[i], rounds, 0.75));
        else
            printf(" %s is not installed | |", channels[i]->name);
    }
    putchar('\n');
}

static void print_table(const char *title, const row *rows, size_t row_count, const channel *const *channels,
                        size_t count)
{
    printf("\n%s\n\n| messages, senders+receivers | mailbox |", title);
    for (size_t i = 1; i < count; i++)
        printf(" %s | ratio |", channels[i]->name);
    printf("\n|%.*s\n", (int)(8 * count), "---|---|---|---|---|---|---|---|");
    for (size_t i = 0; i < row_count; i++)
        compare(rows[i], channels, count);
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
    CHECK(creel_mailbox_open(&holder, channel_path(), NULL) == CREEL_OK);
    CHECK(creel_mailbox_open(&waiter, channel_path(), NULL) == CREEL_OK && unlink(channel_path()) == 0);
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
        CHECK(creel_mailbox_open(&mailbox, channel_path(), NULL) == CREEL_OK);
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
    CHECK(creel_mailbox_open(&mailbox, channel_path(), NULL) == CREEL_OK);
    for (size_t i = 0; i < deaths; i++)
        delays[i] = time_redelivery(mailbox, (int64_t)(i + 1) * MILLISECOND);
    printf("A dead consumer's message comes back after a median of %.0f ms, and at most %.0f ms.\n",
           quantile(delays, deaths, 0.5), quantile(delays, deaths, 1));
    creel_mailbox_destroy(mailbox);
    unlink(channel_path());
}

enum { RECOVERING, OPENING, DRAINING, STAGES };

/* Returns the milliseconds that it took. */
static double time_open(creel_mailbox **mailbox)
{
    const int64_t start = clock_now();
    CHECK(creel_mailbox_open(mailbox, channel_path(), NULL) == CREEL_OK);
    return (double)(clock_now() - start) / 1e6;
}

/* A child fills a file and dies. It is then recovered, closed, opened again and drained. */
static void time_stages(size_t capacity, double times[STAGES][ROUNDS], size_t round)
{
    creel_mailbox *mailbox;
    uint64_t message[8] = {0};
    fflush(stdout);
    if (fork() == 0) {
        CHECK(creel_mailbox_open(&mailbox, channel_path(), &(creel_mailbox_options){.capacity = capacity}) ==
              CREEL_OK);
        while (creel_mailbox_put(mailbox, message, sizeof message, CREEL_NOWAIT) == CREEL_OK)
            message[0]++;
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
    times[RECOVERING][round] = time_open(&mailbox);
    creel_mailbox_destroy(mailbox);
    times[OPENING][round] = time_open(&mailbox);

    const int64_t start = clock_now();
    size_t count = 0;
    for (creel_receipt receipt;
         creel_mailbox_get(mailbox, message, sizeof message, &receipt, CREEL_NOWAIT) == CREEL_OK; count++)
        CHECK(message[0] == count && creel_mailbox_done(mailbox, &receipt) == CREEL_OK);
    times[DRAINING][round] = (double)(clock_now() - start) / 1e6;
    CHECK(count == capacity / 128 && unlink(channel_path()) == 0);
    creel_mailbox_destroy(mailbox);
}

static void measure_growth(void)
{
    const size_t small = is_smoke ? 16 << 10 : 16 << 20, rounds = is_smoke ? 1 : ROUNDS;
    double times[2][STAGES][ROUNDS];
    for (size_t round = 0; round < rounds; round++) {
        time_stages(small, times[0], round);
        time_stages(10 * small, times[1], round);
    }
    const char *const names[STAGES] = {"Recovering", "Opening", "Draining"};
    for (size_t i = 0; i < STAGES; i++) {
        const double once = quantile(times[0][i], rounds, 0.5), tenfold = quantile(times[1][i], rounds, 0.5);
        printf("%s a full file of %zu KiB takes %.2f ms, and one ten times as large %.1f times as long.\n",
               names[i], small >> 10, once, tenfold / once);
    }
}

int main(int argc, char **argv)
{
    is_smoke = argc == 2 && strcmp(argv[1], "--smoke") == 0;
    if (argc > 2 || (argc == 2 && !is_smoke && argv[1][0] == '-'))
        fail("usage: mailbox-bench [--smoke | LIBRARY]");
    const channel *baseline = argc == 2 && !is_smoke ? load_baseline(argv[1]) : NULL;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    puts("Thousands of messages a second. A ratio is the mailbox's rate over the other's: the median of the\n"
         "rounds, and their quartiles.");

    use_folder(".");
    const row stored[] = {{64, 1, 0, 1, 2000}, {64, 16, 0, 1, 4800}, {64, 1, 0, LARGEST_BATCH, 64000}};
    print_table("In the current folder, with each put or batch synced.", stored, COUNT_OF(stored),
                (const channel *const[]){&mailbox_channel, &sqlite_channel}, 2);

    use_folder("/dev/shm"); /* Boost keeps its queues there too. */
    const row passed[] = {{64, 1, 1, 1, 1000000},
                          {64, 4, 4, 1, 1000000},
                          {LARGEST, 1, 1, 1, 200000},
                          {LARGEST, 4, 4, 1, 200000}};
    print_table("In memory, with room for 1 MiB.", passed, COUNT_OF(passed),
                (const channel *const[]){&mailbox_channel, &boost_channel, &pipe_channel, baseline},
                baseline ? 4 : 3);
    measure_idle_waiter();
    measure_redelivery();
    measure_growth();
    return 0;
}
