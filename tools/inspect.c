/* The commands that only look: stats, list, join and check. */
#include "tool.h"

#include <errno.h>
#include <inttypes.h>

enum { BODY_SHOWN = 80 };

exit_status run_stats(mailbox *box)
{
    creel_mailbox_stats stats;
    const creel_status status = creel_mailbox_get_stats(box->handle, &stats);
    if (status != CREEL_OK)
        return explain(box->name, status);
    printf("put=%" PRIu64 "\ndone=%" PRIu64 "\nwaiting=%" PRIu64 "\ntaken=%" PRIu64 "\n", stats.put,
           stats.done, stats.waiting, stats.taken);
    printf("capacity=%" PRIu64 "\nused=%" PRIu64 "\nmax_message=%" PRIu64 "\nsealed=%d\n", stats.capacity,
           stats.used, stats.max_message, stats.sealed);
    printf("max_taken=%" PRIu64 "\ndamaged=%" PRIu64 "\n", stats.max_taken, stats.damaged);
    return flush_output();
}

static bool print_message(const creel_message *message, void *unused)
{
    static const char *const states[] = {
        [CREEL_WAITING] = "waiting", [CREEL_TAKEN] = "taken", [CREEL_RESTING] = "resting"};
    (void)unused;
    printf("%" PRIu64 "\t%s\t%" PRIu64 "\t%" PRId64 "\t%zu\t", message->id, states[message->state],
           message->deliveries, message->holder, message->body.size);
    print_escaped(stdout, message->body, BODY_SHOWN);
    return putchar('\n') != EOF;
}

exit_status run_list(mailbox *box)
{
    const creel_status status = creel_mailbox_for_each(box->handle, print_message, NULL);
    const int error = errno;
    const exit_status written = flush_output();
    errno = error;
    return written != EXIT_OK ? written : explain(box->name, status);
}

exit_status run_join(mailbox *box)
{
    return explain(box->name, creel_mailbox_join(box->handle, timeout_for(box)));
}

exit_status run_check(mailbox *box)
{
    return explain(box->name, creel_mailbox_check(box->handle, timeout_for(box)));
}
