/* Compares a mailbox on RabbitMQ with a plain rabbitmq-c client. Run it under build-aux/broker.sh.
 * The two take turns in short rounds, and each row gives the median of the rounds' ratios. */
#include "client.h"
#include "support.h"

#include <creel/amqp.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 11, LARGEST = 4096 };
enum { PUT, GET, PHASES };
enum { CREEL, PLAIN, CLIENTS };

static void report(const char *problem, UNUSED void *ctx)
{
    fprintf(stderr, "%s\n", problem);
}

static creel_mailbox *open_mailbox(const broker_round *round)
{
    const creel_amqp_options options = {
        .max_taken = round->prefetch, .prefetch = round->prefetch, .report = report};
    creel_mailbox *mailbox;
    CHECK(creel_amqp_open(&mailbox, round->url, round->queue, &options, creel_ms(60000)) == CREEL_OK);
    return mailbox;
}

void check_message(const broker_round *round, const char *client, size_t index, const void *bytes,
                   size_t size)
{
    CHECK(size == round->messages[index].size);
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    if (number != index)
        fail("%s got message %" PRIu64 " where %zu was due", client, number, index);
}

static int64_t mailbox_put(const broker_round *round)
{
    creel_mailbox *mailbox = open_mailbox(round);
    const int64_t start = clock_now();
    CHECK(creel_mailbox_put_many(mailbox, round->messages, round->count, NULL, CREEL_FOREVER) == CREEL_OK);
    const int64_t elapsed = clock_now() - start;
    creel_mailbox_destroy(mailbox);
    return elapsed;
}

/* The first get makes the connection that receives, so that is timed, as it is for the plain client. */
static int64_t mailbox_get(const broker_round *round)
{
    creel_mailbox *mailbox = open_mailbox(round);
    const int64_t start = clock_now();
    for (size_t i = 0; i < round->count; i++) {
        char buffer[LARGEST];
        creel_receipt receipt;
        CHECK(creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, creel_ms(60000)) == CREEL_OK);
        check_message(round, "creel", i, buffer, (size_t)receipt.size);
        CHECK(creel_mailbox_done(mailbox, &receipt) == CREEL_OK);
    }
    creel_mailbox_destroy(mailbox);
    return clock_now() - start;
}

static void compare(const char *url, size_t size, size_t prefetch, size_t count, size_t rounds)
{
    static int64_t (*const run[CLIENTS][PHASES])(const broker_round *) = {{mailbox_put, mailbox_get},
                                                                          {plain_put, plain_get}};
    unsigned char *bytes = allocate_apart(count * size);
    creel_key *messages = allocate(count * sizeof *messages);
    for (uint64_t i = 0; i < count; i++)
        messages[i] = creel_bytes(memcpy(bytes + i * size, &i, sizeof i), size);
    char queue[64];
    snprintf(queue, sizeof queue, "bench-%ld-%zu-%zu", (long)getpid(), size, prefetch);
    const broker_round round = {url, queue, messages, count, prefetch};
    creel_mailbox_destroy(open_mailbox(&round));

    double rates[PHASES][CLIENTS][ROUNDS], ratios[PHASES][ROUNDS];
    for (size_t r = 0; r < rounds; r++) {
        for (size_t turn = 0; turn < CLIENTS; turn++) {
            const size_t client = (r + turn) % CLIENTS;
            for (size_t phase = 0; phase < PHASES; phase++)
                rates[phase][client][r] = (double)count * SECOND / (double)run[client][phase](&round);
        }
        for (size_t phase = 0; phase < PHASES; phase++)
            ratios[phase][r] = rates[phase][CREEL][r] / rates[phase][PLAIN][r];
    }
    for (size_t phase = 0; phase < PHASES; phase++)
        printf("| %s | %zu | %zu | %.0f | %.0f | %.2f | %.2f to %.2f |\n", phase == PUT ? "put" : "get", size,
               prefetch, quantile(rates[phase][CREEL], rounds, 0.5),
               quantile(rates[phase][PLAIN], rounds, 0.5), quantile(ratios[phase], rounds, 0.5),
               quantile(ratios[phase], rounds, 0.25), quantile(ratios[phase], rounds, 0.75));
    free(messages);
    free(bytes);
}

int main(int argc, char **argv)
{
    const char *url = getenv("BROKER_URLS");
    const bool is_smoke = argc == 2 && strcmp(argv[1], "--smoke") == 0;
    if (!url || (argc > 1 && !is_smoke))
        fail("usage: broker.sh run 1 %s [--smoke]", argv[0]);
    const size_t rounds = is_smoke ? 1 : ROUNDS, scale = is_smoke ? 100 : 1;
    puts("| call | bytes | prefetch | creel, a second | plain, a second | ratio | its quartiles |");
    puts("|---|---|---|---|---|---|---|");
    compare(url, 64, 0, 1000 / scale, rounds);   /* the default */
    compare(url, 64, 16, 10000 / scale, rounds); /* all of the default max_taken */
    compare(url, 64, 256, 20000 / scale, rounds);
    compare(url, LARGEST, 256, 5000 / scale, rounds);
}
