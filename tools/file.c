/* Opens a mailbox file.
 *
 * Anyone can plant a file in a sticky folder such as /tmp, and then read what is put in it, or feed jobs to a
 * worker. So the file is pinned first: opened here, and its owner checked. The library then opens the same
 * name, and the name must still lead to the pinned file afterwards. A stranger cannot move that file away and
 * back, because the folder is sticky, so it is the one that the library opened. */
#include "tool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
}

static exit_status explain_errno(const char *path)
{
    return explain(path, errno == ENOENT ? CREEL_NOT_FOUND : CREEL_SYSTEM);
}

static exit_status check_file(const settings *given, const char *path, const struct stat *about)
{
    if (!S_ISREG(about->st_mode)) {
        errno = S_ISDIR(about->st_mode) ? EISDIR : ENODEV;
        if (S_ISLNK(about->st_mode))
            errno = ELOOP;
        return explain_errno(path);
    }
    if (given->trusts_any_owner || about->st_uid == geteuid() || about->st_uid == 0)
        return EXIT_OK;
    char *folder = folder_of(path);
    struct stat about_folder;
    exit_status status = EXIT_OK;
    if (!folder || stat(folder, &about_folder) != 0)
        status = explain_errno(path);
    else if (about_folder.st_mode & S_ISVTX)
        status =
            complain(EXIT_SYSTEM,
                     "%s: it belongs to user %lu, in a sticky folder where anyone could have planted it; "
                     "--any-owner trusts it",
                     path, (unsigned long)about->st_uid);
    free(folder);
    return status;
}

exit_status pin_file(mailbox *box)
{
    /* It looks before it opens, because merely opening a device can have effects. */
    struct stat about;
    const exit_status status =
        lstat(box->name, &about) == 0 ? check_file(box->given, box->name, &about) : explain_errno(box->name);
    if (status != EXIT_OK)
        return status;
    box->fd = open(box->name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK);
    return box->fd >= 0 && fstat(box->fd, &about) == 0 ? check_file(box->given, box->name, &about)
                                                       : explain_errno(box->name);
}

bool is_file_at(int fd, const char *path)
{
    struct stat ours, named;
    return fstat(fd, &ours) == 0 && lstat(path, &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

exit_status check_pin(const mailbox *box)
{
    return is_file_at(box->fd, box->name)
               ? EXIT_OK
               : complain(EXIT_SYSTEM, "%s: the file was replaced meanwhile", box->name);
}

static exit_status open_existing(mailbox *box, const creel_mailbox_options *options)
{
    exit_status status = pin_file(box);
    if (status == EXIT_OK)
        status = explain(box->name, creel_mailbox_open(&box->handle, box->name, options));
    if (status == EXIT_OK)
        status = check_pin(box);
    if (status != EXIT_OK)
        close_mailbox(box);
    return status;
}

static exit_status open_file(mailbox *box, creel_open_mode mode)
{
    creel_mailbox_options options = box->given->file;
    options.mode = mode;
    if (mode == CREEL_READ_ONLY || mode == CREEL_OPEN_ONLY)
        return open_existing(box, &options);
    options.mode = CREEL_CREATE_ONLY;
    const creel_status status = creel_mailbox_open(&box->handle, box->name, &options);
    if (status != CREEL_EXISTS || mode == CREEL_CREATE_ONLY)
        return explain(box->name, status);
    options.mode = CREEL_OPEN_ONLY;
    return open_existing(box, &options);
}

void close_mailbox(mailbox *box)
{
    if (box->fd >= 0)
        close(box->fd);
    creel_mailbox_destroy(box->handle);
    box->handle = NULL;
    box->fd = -1;
}

const back_end file_back_end = {
    .noun = "file", .commands = ANY_COMMAND, .open = open_file, .counts_messages = true};
