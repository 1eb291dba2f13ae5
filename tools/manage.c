/* The commands on a mailbox as a whole: create, seal, resize and salvage. */
#include "tool.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CAPACITY_UNIT = 128 }; /* creel_mailbox(3) rounds a capacity up to this */

static bool has_size(const mailbox *box, const char *option, uint64_t asked, uint64_t actual)
{
    if (asked == 0 || asked == actual)
        return true;
    complain(EXIT_OK,
             "%s: it exists already, with %s %" PRIu64 " and not %" PRIu64
             "; 'creel-mailbox resize' changes that",
             box->name, option, actual, asked);
    return false;
}

/* The umask may have taken some permissions away, so only one that was not asked for is a difference. */
static bool is_private_enough(const mailbox *box, unsigned asked)
{
    struct stat about;
    if (asked == 0 || fstat(box->fd, &about) != 0 || (about.st_mode & 0666 & ~asked) == 0)
        return true;
    complain(EXIT_OK, "%s: it exists already, with the permissions %03o and not %03o", box->name,
             (unsigned)about.st_mode & 0777, asked);
    return false;
}

exit_status run_create(mailbox *box)
{
    exit_status status =
        box->kind->open(box, box->given->exist_ok ? CREEL_OPEN_OR_CREATE : CREEL_CREATE_ONLY);
    if (status != EXIT_OK || box->fd < 0) /* the file is new, or a broker has compared for itself */
        return status;
    creel_mailbox_stats stats;
    status = explain(box->name, creel_mailbox_get_stats(box->handle, &stats));
    if (status != EXIT_OK)
        return status;
    const creel_mailbox_options *asked = &box->given->file;
    const bool rounds_up =
        asked->capacity <= stats.capacity && stats.capacity - asked->capacity < CAPACITY_UNIT;
    return (rounds_up || has_size(box, "--capacity", asked->capacity, stats.capacity)) &&
                   has_size(box, "--max-message", asked->max_message, stats.max_message) &&
                   has_size(box, "--max-taken", asked->max_taken, stats.max_taken) &&
                   is_private_enough(box, asked->permissions)
               ? EXIT_OK
               : EXIT_EXISTS;
}

exit_status run_seal(mailbox *box)
{
    return explain(box->name, creel_mailbox_seal(box->handle));
}

/* A file that is planted after the check is only resized, and stays its owner's. */
exit_status run_resize(mailbox *box)
{
    const exit_status pinned = pin_file(box);
    if (pinned != EXIT_OK)
        return pinned;
    const creel_status status = creel_mailbox_resize(box->name, &box->given->file);
    if (status == CREEL_FULL || status == CREEL_TOO_BIG)
        return complain(EXIT_TOO_BIG,
                        "%s: its messages would not fit in those sizes, or a size is past its limit",
                        box->name);
    if (status == CREEL_SYSTEM && errno == EBUSY)
        return complain(EXIT_SYSTEM, "%s: it is in use; stop its producers and workers first", box->name);
    return explain(box->name, status);
}

static exit_status explain_salvage(const mailbox *from, creel_status status)
{
    const char *to = from->given->to;
    if (status == CREEL_DAMAGED)
        return complain(errno == EILSEQ ? EXIT_NOT_A_MAILBOX : EXIT_DAMAGED,
                        "%s: not a mailbox, or too little of one is left to salvage", from->name);
    /* The first file has been opened already, so these are about the second. */
    const bool is_about_to = status == CREEL_EXISTS || status == CREEL_NOT_FOUND ||
                             (status == CREEL_SYSTEM && errno != EBUSY && errno != EIO) ||
                             (status == CREEL_UNSUPPORTED && errno == EREMOTE);
    return explain(is_about_to ? to : from->name, status);
}

exit_status run_salvage(mailbox *from)
{
    const char *to = from->given->to;
    exit_status status = pin_file(from);
    if (status != EXIT_OK)
        return status;
    creel_salvage_report report;
    status = explain_salvage(from, creel_mailbox_salvage(from->name, to, &report));
    if (status != EXIT_OK)
        return status;
    if (check_pin(from) != EXIT_OK) {
        unlink(to); /* it may have been made from a stranger's file */
        return EXIT_SYSTEM;
    }
    printf("saved=%" PRIu64 "\nlost=%" PRIu64 "\ndamaged_blocks=%" PRIu64 "\n", report.saved, report.lost,
           report.damaged_blocks);
    status = flush_output();
    if (status != EXIT_OK || (report.lost == 0 && report.damaged_blocks == 0))
        return status;
    return complain(EXIT_DAMAGED,
                    "%s: not everything could be saved (messages lost: %" PRIu64 ", damaged blocks: %" PRIu64
                    "); the intact messages are in %s",
                    from->name, report.lost, report.damaged_blocks, to);
}
