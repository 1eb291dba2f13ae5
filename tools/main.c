/* creel-mailbox(1): a mailbox from the shell. */
#include "work.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static const command commands[] = {{"create", CREATE, OPENS_NOTHING, run_create},
                                   {"put", PUT, OPENS_TO_WRITE, run_put},
                                   {"get", GET, OPENS_TO_WRITE, run_get},
                                   {"work", WORK, OPENS_TO_WRITE, run_work},
                                   {"move", MOVE, OPENS_TO_WRITE, run_move},
                                   {"stats", STATS, OPENS_TO_READ, run_stats},
                                   {"list", LIST, OPENS_TO_READ, run_list},
                                   {"seal", SEAL, OPENS_TO_WRITE, run_seal},
                                   {"join", JOIN, OPENS_TO_WRITE, run_join},
                                   {"check", CHECK, OPENS_TO_READ, run_check},
                                   {"resize", RESIZE, OPENS_NOTHING, run_resize},
                                   {"salvage", SALVAGE, OPENS_NOTHING, run_salvage},
                                   {0}};

/* The next descriptor would take the place of a closed stream, and get what is written there. The stand-in
 * is open the wrong way round, so that using the stream still fails. */
static bool fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            return false;
    return true;
}

/* A recovery goes on without the messages that it finds damaged, and nobody would miss them. */
static bool warn_of_lost_messages(const mailbox *box)
{
    creel_mailbox_stats stats;
    if (!box->kind->counts_messages || creel_mailbox_get_stats(box->handle, &stats) != CREEL_OK ||
        stats.damaged == 0)
        return false;
    complain(EXIT_OK,
             "%s: a recovery has dropped damaged messages or blocks: %" PRIu64 "; replace the file by "
             "a copy from 'creel-mailbox salvage'",
             box->name, stats.damaged);
    return true;
}

static exit_status run(mailbox *box)
{
    const command *chosen = box->given->command;
    const bool takes_messages = chosen->bit & (GET | WORK | MOVE);
    exit_status status = chosen->bit == WORK ? start_watchdog() : EXIT_OK;
    if (status == EXIT_OK && takes_messages)
        status = stop_on_signals();
    if (status == EXIT_OK && chosen->opens != OPENS_NOTHING)
        status = box->kind->open(box, chosen->opens == OPENS_TO_READ ? CREEL_READ_ONLY : CREEL_OPEN_ONLY);
    if (status != EXIT_OK)
        return status;
    const bool has_lost = (takes_messages || chosen->bit == JOIN) && warn_of_lost_messages(box);
    status = chosen->run(box);
    if (has_lost && chosen->bit & (WORK | JOIN) && (status == EXIT_OK || status == EXIT_SET_ASIDE))
        status = EXIT_DAMAGED;
    const exit_status confirmed = takes_messages ? confirm_dones(box) : EXIT_OK;
    return confirmed != EXIT_OK && (status == EXIT_OK || status == EXIT_SET_ASIDE) ? confirmed : status;
}

int main(int argc, char **argv)
{
    static settings given;
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ); /* so that the lines of several workers do not mix */
    take_default_signals();
    if (!fill_closed_streams())
        return (int)complain(EXIT_SYSTEM, "a standard stream is closed, and there is no /dev/null");
    parse_arguments(&given, argc, argv, commands);
    mailbox box = mailbox_named(given.name, given.kind, &given);
    const exit_status status = run(&box);
    close_mailbox(&box);
    stop_watchdog();
    die_if_signalled();
    return (int)status;
}
