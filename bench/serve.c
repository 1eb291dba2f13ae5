/* The side of protocol.h that each contender's program runs. */
#include "workload.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* An item that a queue lost would otherwise hang the run. */
#define PATIENCE_SECONDS 300

static void reply(const void *message, size_t size)
{
    alarm(0);
    if (send(STDIN_FILENO, message, size, MSG_NOSIGNAL) != (ssize_t)size)
        fail("creel-bench is not listening; this program is for it to run");
}

static bool await_message(void *message, size_t size)
{
    bool arrived = recv(STDIN_FILENO, message, size, 0) == (ssize_t)size;
    alarm(PATIENCE_SECONDS);
    return arrived;
}

static void send_roster(const struct contender *contenders, const char *version)
{
    struct roster roster = {.row_count = row_count};
    snprintf(roster.version, NAME_SIZE, "%s", version);
    for (const struct contender *contender = contenders; contender->name; contender++) {
        CHECK(roster.count < MAX_OFFERS);
        struct offer *offer = &roster.offers[roster.count++];
        offer->kind = contender->kind;
        snprintf(offer->name, NAME_SIZE, "%s", contender->name);
        snprintf(offer->setting, NAME_SIZE, "%s", contender->setting_name ? contender->setting_name : "");
    }
    reply(&roster, sizeof roster);
}

/* Other contenders have run since the last reading, so an untimed run first brings this one's data back into
 * the CPU's caches. The first is as long as a reading, to take its page faults and allocations too. */
static struct reading take_reading(struct trial *trial, bool is_first)
{
    const struct workload *workload = trial->row->workload;
    if (workload->suite == SPEED || workload->suite == CROWD) {
        trial->duration = trial->order.duration / (is_first ? 1 : 5);
        workload->measure(trial);
    }
    trial->duration = trial->order.duration;
    return workload->measure(trial);
}

int serve(const struct contender *contenders, const char *version)
{
    static struct trial trial;
    send_roster(contenders, version);
    if (await_message(&trial.order, sizeof trial.order)) {
        trial.row = &rows[trial.order.row];
        trial.contender = &contenders[trial.order.offer];
        bool is_able = trial.row->workload->prepare(&trial);
        reply(&is_able, sizeof is_able);
        char request;
        for (bool is_first = true; await_message(&request, 1); is_first = false) {
            struct reading reading = take_reading(&trial, is_first);
            reply(&reading, sizeof reading);
        }
    }
    _exit(EXIT_SUCCESS); /* a pool's threads are still running, so no exit handlers */
}
