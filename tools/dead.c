/* The mailbox in which work sets aside jobs. An operator may empty, remove or resize it at any time. */
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

exit_status name_dead_mailbox(dead_mailbox *dead, const mailbox *source)
{
    const settings *given = source->given;
    if (asprintf(&dead->default_name, "%s.dead", source->name) < 0) {
        dead->default_name = NULL;
        return explain(source->name, CREEL_NO_MEMORY);
    }
    dead->box.name = given->dead ? given->dead : dead->default_name;
    if (given->dead && is_file_at(source->fd, given->dead))
        return complain(EXIT_USAGE, "--dead names the mailbox itself");
    return EXIT_OK;
}

void free_dead_mailbox(dead_mailbox *dead)
{
    close_mailbox(&dead->box);
    free(dead->default_name);
}

/* Gives the draft its owner and permissions, and then its name. Another worker may get there first. */
static bool publish(const char *draft, const char *name, const mailbox *source)
{
    const int fd = open(draft, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    /* Whoever may write to the folder could have put a link to some other file in the draft's place. */
    struct stat about;
    errno = EPERM;
    const bool is_published = fstat(fd, &about) == 0 && about.st_nlink == 1 && copy_access(source->fd, fd) &&
                              fsync(fd) == 0 && (link(draft, name) == 0 || errno == EEXIST);
    const int error = errno;
    close(fd);
    errno = error;
    return is_published;
}

/* It is made under another name, so that nobody meets it before it has the right permissions. The open that
 * follows syncs the new name. */
static exit_status create_like(const char *name, const mailbox *source)
{
    creel_mailbox_stats stats;
    exit_status status = explain(source->name, creel_mailbox_get_stats(source->handle, &stats));
    if (status != EXIT_OK)
        return status;
    char *folder = folder_of(name), draft[PATH_MAX];
    if (!folder)
        return explain(name, CREEL_NO_MEMORY);
    snprintf(draft, sizeof draft, "%s/.creel-%ld-%" PRIx64, folder, (long)getpid(), (uint64_t)creel_now());
    const creel_mailbox_options options = {.mode = CREEL_CREATE_ONLY,
                                           .capacity = (size_t)stats.capacity,
                                           .max_message = (size_t)stats.max_message};
    creel_mailbox *made = NULL;
    status = explain(name, creel_mailbox_open(&made, draft, &options));
    creel_mailbox_destroy(made);
    if (status == EXIT_OK && !publish(draft, name, source))
        status = explain(name, CREEL_SYSTEM);
    unlink(draft);
    free(folder);
    return status;
}

static exit_status make_ready(mailbox *box, const mailbox *source)
{
    if (box->handle && !is_file_at(box->fd, box->name))
        close_mailbox(box);
    exit_status status = EXIT_OK;
    struct stat about;
    if (!box->handle && lstat(box->name, &about) != 0 && errno == ENOENT)
        status = create_like(box->name, source);
    if (!box->handle && status == EXIT_OK)
        status = box->kind->open(box, CREEL_OPEN_ONLY);
    if (status != EXIT_OK)
        return status;
    if (is_file_at(source->fd, box->name))
        return complain(EXIT_USAGE, "%s: it is the mailbox itself", box->name);
    /* A mailbox that the operator has named is meant for its readers, whoever they are. */
    if (!box->given->dead && has_other_readers(box->fd, source->fd))
        return complain(EXIT_SYSTEM,
                        "%s: users who may not read %s may read it; change that, or name it with --dead",
                        box->name, source->name);
    return EXIT_OK;
}

bool put_in_dead_mailbox(dead_mailbox *dead, const mailbox *source, const delivery *job)
{
    mailbox *box = &dead->box;
    if (creel_now() < dead->next_try)
        return false;
    creel_status status = CREEL_FAILED;
    if (make_ready(box, source) == EXIT_OK) {
        const creel_key body = body_of(job);
        size_t safe;
        status = put_for_good(box, &body, 1, &safe, CREEL_NOWAIT);
        if (explain(box->name, status) == EXIT_OK)
            return true;
    }
    close_mailbox(box);          /* so that it can be resized */
    if (status != CREEL_TOO_BIG) /* the next job would fare no better, and an open reads the whole file */
        dead->next_try = creel_now() + CREEL_SECOND;
    return false;
}

static bool count_waiting(dead_mailbox *dead, uint64_t *waiting)
{
    mailbox *box = &dead->box;
    if (!box->handle && dead->next_try == 0 && box->kind->open(box, CREEL_READ_ONLY) != EXIT_OK)
        dead->next_try = INT64_MAX; /* a queue that creel did not make may have none */
    creel_mailbox_stats stats;
    if (!box->handle || creel_mailbox_get_stats(box->handle, &stats) != CREEL_OK)
        return false;
    *waiting = stats.waiting;
    return true;
}

void start_counting_arrivals(dead_mailbox *dead)
{
    count_waiting(dead, &dead->waiting);
}

int64_t count_arrivals(dead_mailbox *dead)
{
    uint64_t waiting;
    if (!count_waiting(dead, &waiting))
        return -1;
    return waiting > dead->waiting ? (int64_t)(waiting - dead->waiting) : 0;
}
