/* The work command: which message to take next, what becomes of it, and when to end.
 *
 * A job that fails rests in the mailbox, and is then tried again by any worker. After its last delivery it is
 * set aside. If the dead mailbox cannot take it, it is stuck: it rests again and again, and is not run. */
#include "work.h"

#include <creel/dict.h>
#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_MAX_DELIVERIES = 5, MOST_PASSED_OVER = 16 };

#define STUCK_REST (2 * CREEL_SECOND)
#define STUCK_CHECK (100 * CREEL_MILLISECOND) /* how often it asks whether only stuck jobs are left */
#define LATENESS (250 * CREEL_MILLISECOND)    /* a retry is there within this long of being due */

struct worker {
    mailbox *box;
    const settings *given;
    uint64_t limit; /* on deliveries */
    runner run;
    delivery job;
    retries retries;
    dead_mailbox dead;
    creel_dict *stuck; /* the ids of the jobs that this worker could not set aside */

    uint64_t finished; /* done, set aside or stuck */
    bool has_set_aside;
    int64_t idle_since; /* a stuck job that comes round again does not change this */
};

static creel_key id_key(const uint64_t *id)
{
    return creel_bytes(id, sizeof *id);
}

static bool is_stuck(const struct worker *worker, const uint64_t *id)
{
    return creel_dict_get(worker->stuck, id_key(id), NULL) == CREEL_OK;
}

/* The job is in the other mailbox before it is done in this one, so no death in between can lose it. */
static exit_status set_aside(struct worker *worker)
{
    mailbox *box = worker->box;
    const creel_receipt *receipt = &worker->job.receipt;
    const bool was_stuck = is_stuck(worker, &receipt->id);
    worker->finished += !was_stuck;
    if (put_in_dead_mailbox(&worker->dead, box, &worker->job)) {
        complain(EXIT_OK, "message %" PRIu64 " has had its last delivery, and is set aside in %s",
                 receipt->id, worker->dead.box.name);
        creel_dict_pop(worker->stuck, id_key(&receipt->id), NULL);
        worker->has_set_aside = true;
        return report_done(box, &worker->job);
    }
    creel_status status = creel_mailbox_give_back_after(box->handle, receipt, creel_ns(STUCK_REST));
    if (status == CREEL_OK && !was_stuck) {
        complain(EXIT_OK, "message %" PRIu64 " could not be set aside, and stays in %s", receipt->id,
                 box->name);
        status = creel_dict_set(worker->stuck, id_key(&receipt->id), NULL);
    }
    return explain(box->name, status);
}

static exit_status retry_later(struct worker *worker)
{
    mailbox *box = worker->box;
    const creel_receipt *receipt = &worker->job.receipt;
    if (box->kind->sets_aside && worker->retries.count == 0)
        start_counting_arrivals(&worker->dead);
    const int64_t pause = pause_after(receipt->deliveries, worker->given->backoff);
    const creel_status status = pause > 0
                                    ? creel_mailbox_give_back_after(box->handle, receipt, creel_ns(pause))
                                    : creel_mailbox_give_back(box->handle, receipt);
    if (!add_retry(&worker->retries, &worker->job, creel_now() + pause))
        return explain(box->name, CREEL_NO_MEMORY);
    return explain_settling(box, status);
}

static exit_status work_on_job(struct worker *worker)
{
    mailbox *box = worker->box;
    const uint64_t deliveries = worker->job.receipt.deliveries;
    if (deliveries > worker->limit) /* its last worker died, or it is stuck */
        return set_aside(worker);
    verdict result = JOB_UNTRIED;
    const exit_status status =
        creel_stop_requested() ? EXIT_OK : run_command(&worker->run, &worker->job, &result);
    if (result == JOB_UNTRIED) {
        put_back(box, &worker->job);
        return status;
    }
    if (result == JOB_FAILED)
        return deliveries == worker->limit ? set_aside(worker) : retry_later(worker);
    const uint64_t lost_before = box->lost_dones;
    const exit_status reported = report_done(box, &worker->job);
    worker->finished += box->lost_dones == lost_before;
    return reported;
}

/* Gives up the retries that were due by `time`. Each went to another worker, or was set aside by a broker,
 * which does not say so. Then the dead mailbox has grown. */
static void give_up_retries(struct worker *worker, int64_t time)
{
    const size_t missing = forget_retries(&worker->retries, time);
    const int64_t arrivals = missing > 0 && worker->box->kind->sets_aside ? count_arrivals(&worker->dead) : 0;
    if (arrivals == 0)
        return;
    complain(EXIT_OK, "%s: a job that failed has not come back, and %s", worker->box->name,
             arrivals > 0 ? "has been set aside by the broker"
                          : "may have been set aside or dropped by the broker");
    const uint64_t gone = arrivals > 0 && (uint64_t)arrivals < missing ? (uint64_t)arrivals : missing;
    worker->finished += gone;
    worker->has_set_aside = true;
    worker->dead.waiting += arrivals > 0 ? gone : 0;
}

/* For a worker that may start on no other job. Those that are in the way are held for a moment, and put back.
 * Gives CREEL_EMPTY if the retry does not come. */
static creel_status receive_own_retry(struct worker *worker)
{
    mailbox *box = worker->box;
    const int64_t due = first_due(&worker->retries);
    if (await_stop(creel_until(due + (box->kind->sets_aside ? LATENESS : 0))))
        return CREEL_CANCELLED;
    delivery others[MOST_PASSED_OVER] = {0};
    size_t count = 0;
    /* A broker has no free way to pass a message over, so it is asked once, and only if the job is still
     * there. */
    size_t most = MOST_PASSED_OVER;
    if (box->kind->sets_aside)
        most = count_arrivals(&worker->dead) <= 0;
    creel_status status = CREEL_EMPTY;
    while (count < most && (status = receive(box, &worker->job, creel_until(due + LATENESS))) == CREEL_OK &&
           !remove_retry(&worker->retries, &worker->job)) {
        others[count++] = worker->job;
        worker->job = (delivery){0};
        status = CREEL_EMPTY;
    }
    for (size_t i = 0; i < count; i++) {
        put_back(box, &others[i]);
        free(others[i].bytes);
    }
    if (status == CREEL_EMPTY)
        give_up_retries(worker, due);
    return status;
}

struct census {
    const struct worker *worker;
    uint64_t stuck;
    bool has_others;
};

/* A job that rests after its last delivery is stuck, whichever worker found that out. */
static bool count_stuck(const creel_message *message, void *ctx)
{
    struct census *census = ctx;
    census->has_others = !is_stuck(census->worker, &message->id) &&
                         (message->state != CREEL_RESTING || message->deliveries < census->worker->limit);
    census->stuck += !census->has_others;
    return !census->has_others;
}

/* Whether stuck jobs are all that keeps a sealed mailbox open, or leave no place for another to be taken. */
static bool is_held_up(const struct worker *worker)
{
    creel_mailbox *handle = worker->box->handle;
    creel_mailbox_stats stats;
    struct census census = {.worker = worker};
    return creel_mailbox_get_stats(handle, &stats) == CREEL_OK && stats.taken == 0 &&
           (stats.sealed || stats.waiting >= stats.max_taken) &&
           creel_mailbox_for_each(handle, count_stuck, &census) == CREEL_OK &&
           ((stats.sealed && !census.has_others) || census.stuck >= stats.max_taken);
}

/* Waits for as long as the timeout says, or until this worker's last retry is due if that is later. */
static creel_status receive_any(struct worker *worker)
{
    const int64_t patience = timeout_for(worker->box).ns, retry = last_due(&worker->retries);
    int64_t end = patience < INT64_MAX - worker->idle_since ? worker->idle_since + patience : INT64_MAX;
    if (worker->retries.count > 0 && end < retry + LATENESS)
        end = retry + LATENESS;
    const bool has_stuck = creel_dict_size(worker->stuck) > 0;
    for (;;) {
        const int64_t now = creel_now();
        /* An idle worker lets go of the dead mailbox, so that it can be resized. */
        const bool has_dead_open = worker->dead.box.handle && !worker->box->kind->sets_aside;
        const int64_t until =
            (has_stuck || has_dead_open) && end - now > STUCK_CHECK ? now + STUCK_CHECK : end;
        const creel_status status = receive(worker->box, &worker->job, creel_until(until));
        if (status == CREEL_OK)
            remove_retry(&worker->retries, &worker->job);
        if (status != CREEL_EMPTY || until == end)
            return status;
        close_mailbox(&worker->dead.box);
        if (has_stuck && is_held_up(worker))
            return CREEL_CLOSED;
    }
}

static exit_status work_until_end(struct worker *worker)
{
    const uint64_t count = worker->given->count ? worker->given->count : UINT64_MAX;
    exit_status status = EXIT_OK;
    worker->idle_since = creel_now();
    while (status == EXIT_OK && !creel_stop_requested() && worker->finished < count) {
        const int64_t start = creel_now();
        const bool may_start = worker->finished + worker->retries.count < count;
        const creel_status received = may_start ? receive_any(worker) : receive_own_retry(worker);
        if (received == CREEL_EMPTY && !may_start)
            continue;
        if (received == CREEL_EMPTY)
            give_up_retries(worker, INT64_MAX);
        if (received != CREEL_OK)
            return end_of_messages(worker->box, &worker->job, received);
        const bool is_new = !is_stuck(worker, &worker->job.receipt.id);
        status = work_on_job(worker);
        if (is_new)
            worker->idle_since = creel_now();
        if (count == UINT64_MAX) /* the list must not grow for ever */
            give_up_retries(worker, start - worker->box->kind->shortest_wait - LATENESS);
    }
    return status;
}

static bool count_own_stuck(const creel_message *message, void *ctx)
{
    struct census *census = ctx;
    census->stuck += is_stuck(census->worker, &message->id);
    return true;
}

/* Another worker may have set some aside since. */
static uint64_t count_still_stuck(const struct worker *worker)
{
    struct census census = {.worker = worker};
    const size_t most = creel_dict_size(worker->stuck);
    return most > 0 && creel_mailbox_for_each(worker->box->handle, count_own_stuck, &census) == CREEL_OK
               ? census.stuck
               : most;
}

exit_status run_work(mailbox *box)
{
    const settings *given = box->given;
    struct worker worker = {
        .box = box, .given = given, .limit = UINT64_MAX, .dead.box = mailbox_named(NULL, box->kind, given)};
    if (!box->kind->sets_aside)
        worker.limit = given->max_deliveries ? given->max_deliveries : DEFAULT_MAX_DELIVERIES;
    exit_status status = prepare_runner(&worker.run, given->operands);
    if (status == EXIT_OK)
        status = name_dead_mailbox(&worker.dead, box);
    if (status == EXIT_OK)
        status = explain(box->name, creel_dict_create(&worker.stuck, &(creel_type){.size = 0}));
    if (status == EXIT_OK)
        status = work_until_end(&worker);

    const bool has_ended = status == EXIT_OK || status == EXIT_TIMEOUT || status == EXIT_SEALED;
    const uint64_t stuck = has_ended ? count_still_stuck(&worker) : 0;
    if (stuck > 0)
        status = complain(EXIT_NOT_SET_ASIDE,
                          "%s: messages that stay here because %s could not take them: %" PRIu64, box->name,
                          worker.dead.box.name, stuck);
    else if (status == EXIT_OK && (worker.has_set_aside || creel_dict_size(worker.stuck) > 0))
        status = EXIT_SET_ASIDE;
    creel_dict_destroy(worker.stuck);
    free_dead_mailbox(&worker.dead);
    free_runner(&worker.run);
    free(worker.retries.pending);
    free(worker.job.bytes);
    return status;
}
