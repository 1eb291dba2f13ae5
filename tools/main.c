/* creel-mailbox(1): a mailbox from the shell. */
#include "tool.h"

#include <inttypes.h>

/* Opening it was all that there was to do. */
static exit_status run_create(creel_mailbox *mailbox, const settings *given)
{
    (void)mailbox, (void)given;
    return EXIT_OK;
}

static exit_status run_stats(creel_mailbox *mailbox, const settings *given)
{
    creel_mailbox_stats stats;
    const creel_status status = creel_mailbox_get_stats(mailbox, &stats);
    if (status != CREEL_OK)
        return explain(given->name, status);
    printf("put=%" PRIu64 "\ndone=%" PRIu64 "\nwaiting=%" PRIu64 "\ntaken=%" PRIu64 "\n", stats.put,
           stats.done, stats.waiting, stats.taken);
    printf("capacity=%" PRIu64 "\nused=%" PRIu64 "\nmax_message=%" PRIu64 "\nsealed=%d\n", stats.capacity,
           stats.used, stats.max_message, stats.sealed);
    return flush_output();
}

static exit_status run_seal(creel_mailbox *mailbox, const settings *given)
{
    return explain(given->name, creel_mailbox_seal(mailbox));
}

static exit_status run_join(creel_mailbox *mailbox, const settings *given)
{
    return explain(given->name, creel_mailbox_join(mailbox, given->timeout));
}

static exit_status run_check(creel_mailbox *mailbox, const settings *given)
{
    return explain(given->name, creel_mailbox_check(mailbox, given->timeout));
}

static const command commands[] = {
    {"create", CREATE, run_create}, {"put", PUT, run_put},       {"get", GET, run_get},
    {"work", WORK, run_work},       {"stats", STATS, run_stats}, {"seal", SEAL, run_seal},
    {"join", JOIN, run_join},       {"check", CHECK, run_check}, {0}};

int main(int argc, char **argv)
{
    const settings given = parse_arguments(argc, argv, commands);
    creel_mailbox *mailbox = NULL;
    exit_status status = given.uses_broker
                             ? open_on_broker(&given, &mailbox)
                             : explain(given.name, creel_mailbox_open(&mailbox, given.name, &given.file));
    if (status == EXIT_OK)
        status = given.command->run(mailbox, &given);
    creel_mailbox_destroy(mailbox);
    die_if_signalled();
    return (int)status;
}
