#include "mailbox/path.h"

#include "base/descriptor.h"
#include "base/memory.h"
#include "base/random.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

creel_status creel_path_resolve(creel_path *path, const char *given)
{
    /* If the current folder has no name that this process can use, the path stays relative. */
    char here[PATH_MAX] = "";
    if (given[0] != '/' && (!getcwd(here, sizeof here) || access(here, F_OK) != 0))
        strcpy(here, ".");
    const size_t size = strlen(here) + 1 + strlen(given) + 1;
    path->folder = creel_alloc(2 * size);
    if (!path->folder)
        return CREEL_NO_MEMORY;
    path->file = path->folder + size;
    snprintf(path->file, size, "%s%s%s", here, here[0] ? "/" : "", given);
    const char *last_slash = strrchr(path->file, '/');
    snprintf(path->folder, size, "%.*s", (int)(last_slash + 1 - path->file), path->file);
    return given[0] ? CREEL_OK : creel_os_status(ENOENT);
}

void creel_path_free(creel_path *path)
{
    creel_free(path->folder);
}

/* Fills the file, and links it from `name`. It closes `fd`. */
static creel_status fill_and_link(int fd, const char *name, const creel_path *path,
                                  creel_status (*fill)(int fd, void *ctx), void *ctx)
{
    creel_status status = creel_os_medium(fd) == CREEL_REMOTE ? creel_os_status(EREMOTE) : fill(fd, ctx);
    if (status == CREEL_OK && linkat(AT_FDCWD, name, AT_FDCWD, path->file, AT_SYMLINK_FOLLOW) != 0)
        status = creel_os_status(errno);
    const int error = errno;
    close(fd);
    errno = error;
    return status;
}

creel_status creel_path_create(const creel_path *path, unsigned permissions,
                               creel_status (*fill)(int fd, void *ctx), void *ctx)
{
    struct stat about;
    if (lstat(path->file, &about) == 0)
        return creel_os_status(EEXIST);
    if (errno != ENOENT)
        return creel_os_status(errno);

    char name[PATH_MAX + 32];
    int fd = creel_descriptor_above_standard(
        open(path->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, (mode_t)permissions));
    if (fd >= 0) {
        snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
        const creel_status status = fill_and_link(fd, name, path, fill, ctx);
        if (status != CREEL_NOT_FOUND)
            return status;
    }

    /* The file system has no unnamed files, or there is no /proc to name one through. A creator that is
     * killed here leaves its temporary file behind, but nothing at `path`. */
    uint64_t suffix;
    creel_random_bytes(&suffix, sizeof suffix);
    snprintf(name, sizeof name, "%s.creel-%016" PRIx64, path->folder, suffix);
    fd = creel_descriptor_above_standard(
        open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, (mode_t)permissions));
    const creel_status status = fd < 0 ? creel_os_status(errno) : fill_and_link(fd, name, path, fill, ctx);
    const int error = errno;
    unlink(name);
    errno = error;
    return status;
}

static bool has_access_list(int fd)
{
    return fgetxattr(fd, "system.posix_acl_access", NULL, 0) > 0;
}

int creel_path_copy_access(int from, int to)
{
    struct stat about;
    if (fstat(from, &about) != 0)
        return errno;
    const bool has_group =
        fchown(to, about.st_uid, about.st_gid) == 0 || fchown(to, (uid_t)-1, about.st_gid) == 0;
    /* With an access list, the group's bits are a mask, and may be more than the group had. */
    const mode_t kept = has_group && !has_access_list(from) && !has_access_list(to) ? 0666 : 0600;
    return fchmod(to, (about.st_mode & kept) | 0600) == 0 ? 0 : errno;
}

static int check_file_kind(const struct stat *about)
{
    if (S_ISREG(about->st_mode))
        return 0;
    if (S_ISLNK(about->st_mode))
        return ELOOP;
    return S_ISDIR(about->st_mode) ? EISDIR : ENODEV;
}

/* Anyone can plant a file in a folder such as /tmp, and then read what is put in it. */
static int check_file_owner(const creel_path *path, const struct stat *about)
{
    if (about->st_uid == geteuid())
        return 0;
    struct stat about_folder;
    if (stat(path->folder, &about_folder) != 0)
        return errno;
    return about_folder.st_mode & S_ISVTX ? EACCES : 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Opens `path`, which must still be the file that `expected` describes. */
static int open_same_file(const creel_path *path, int access_mode, const struct stat *expected, int *fd)
{
    *fd = creel_descriptor_above_standard(
        open(path->file, access_mode | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK));
    struct stat about;
    if (*fd < 0 || fstat(*fd, &about) != 0)
        return errno;
    return is_same_file(&about, expected) && about.st_uid == expected->st_uid && S_ISREG(about.st_mode)
               ? 0
               : EAGAIN;
}

int creel_path_open_twice(const creel_path *path, creel_open_mode mode, int *first, int *second)
{
    /* It looks before it opens, because merely opening a device can have effects. */
    struct stat about;
    if (lstat(path->file, &about) != 0)
        return errno;
    int error = check_file_kind(&about);
    if (error == 0 && mode != CREEL_OPEN_ONLY && mode != CREEL_READ_ONLY)
        error = check_file_owner(path, &about);
    const int access_mode = mode == CREEL_READ_ONLY ? O_RDONLY : O_RDWR;
    if (error == 0)
        error = open_same_file(path, access_mode, &about, first);
    if (error == 0)
        error = open_same_file(path, access_mode, &about, second);
    if (error != 0) {
        creel_os_close(first);
        creel_os_close(second);
    }
    return error;
}

int creel_path_sync(const creel_path *path, int fd)
{
    int folder = creel_descriptor_above_standard(open(path->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder < 0) /* A folder that may be searched but not read cannot be opened. */
        return errno == EACCES && syncfs(fd) == 0 ? 0 : errno;
    const int error = creel_os_sync(folder);
    creel_os_close(&folder);
    return error;
}

/* Gives only the device, the inode and the count of links. Since Linux 6.13, asking for a file's times makes
 * its next change take a new one, and a sync would then have to write the inode too. */
static bool identify_file(int fd, const char *name, struct stat *about)
{
    const int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW;
#ifdef STATX_INO
    struct statx some;
    if (statx(fd, name, flags, STATX_INO | STATX_NLINK, &some) == 0) {
        *about = (struct stat){.st_dev = makedev(some.stx_dev_major, some.stx_dev_minor),
                               .st_ino = some.stx_ino,
                               .st_nlink = some.stx_nlink};
        return true;
    }
#endif
    return fstatat(fd, name, about, flags) == 0;
}

int creel_path_check(const creel_path *path, int fd, bool needs_name)
{
    struct stat ours, named;
    if (!identify_file(fd, "", &ours))
        return errno;
    if (needs_name && ours.st_nlink == 0)
        return ESTALE;
    return identify_file(AT_FDCWD, path->file, &named) && !is_same_file(&ours, &named) ? ESTALE : 0;
}

#endif
