#include "mailbox/system.h"

#include "base/random.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(sizeof(off_t) == 8, "a handle's number is a file offset of 62 bits");

#if CREEL_HAS_OFD_LOCKS

bool creel_system_has_mailboxes(void)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && __atomic_always_lock_free(sizeof(uint64_t), 0);
}

int creel_system_lock_byte(int fd, uint64_t offset, creel_byte_lock lock)
{
    static const short types[] = {
        [CREEL_BYTE_UNLOCKED] = F_UNLCK, [CREEL_BYTE_SHARED] = F_RDLCK, [CREEL_BYTE_EXCLUSIVE] = F_WRLCK};
    struct flock range = {.l_type = types[lock], .l_whence = SEEK_SET, .l_start = (off_t)offset, .l_len = 1};
    if (fcntl(fd, F_OFD_SETLK, &range) == 0)
        return 0;
    return errno == EACCES ? EAGAIN : errno;
}

bool creel_system_is_locked(int fd, uint64_t offset, uint64_t count)
{
    struct flock range = {
        .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = (off_t)offset, .l_len = (off_t)count};
    return fcntl(fd, F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

static int allocate_file_space(int fd, uint64_t size)
{
    return posix_fallocate(fd, 0, (off_t)size);
}

static int open_unnamed_file(const char *folder, unsigned permissions)
{
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, (mode_t)permissions);
}

#else /* No mailbox can be opened, so the rest of these are never called. */

bool creel_system_has_mailboxes(void)
{
    return false;
}

int creel_system_lock_byte(int fd, uint64_t offset, creel_byte_lock lock)
{
    (void)fd, (void)offset, (void)lock;
    return EINVAL;
}

bool creel_system_is_locked(int fd, uint64_t offset, uint64_t count)
{
    (void)fd, (void)offset, (void)count;
    return true;
}

static int allocate_file_space(int fd, uint64_t size)
{
    (void)fd, (void)size;
    return ENOSYS;
}

static int open_unnamed_file(const char *folder, unsigned permissions)
{
    (void)folder, (void)permissions;
    return -1;
}

#endif

void creel_system_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int creel_system_map(int fd, creel_file_layout *layout)
{
    void *mapping = mmap(NULL, (size_t)layout->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapping == MAP_FAILED)
        return errno;
    creel_file_layout_place(layout, mapping);
    return 0;
}

void creel_system_unmap(creel_file_layout *layout)
{
    if (layout->control)
        munmap(layout->control, (size_t)layout->size);
    layout->control = NULL;
}

static int reserve_file_space(int fd, uint64_t size)
{
    /* Going past the limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return EFBIG;
    int error;
    do
        error = allocate_file_space(fd, size);
    while (error == EINTR);
    return error;
}

int creel_system_fill_holes(int fd)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return errno;
    return about.st_blocks * 512 < about.st_size ? reserve_file_space(fd, (uint64_t)about.st_size) : 0;
}

/* The folder that holds `path`, with its last slash. */
static int folder_of_path(const char *path, char folder[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    const size_t length = slash ? (size_t)(slash - path) + 1 : 2;
    if (length >= PATH_MAX)
        return ENAMETOOLONG;
    memcpy(folder, slash ? path : "./", length);
    folder[length] = '\0';
    return 0;
}

static int write_empty_mailbox(int fd, const creel_file_header *header)
{
    creel_file_layout layout = creel_file_layout_of(header);
    int error = reserve_file_space(fd, layout.size);
    if (error == 0)
        error = creel_system_map(fd, &layout);
    if (layout.control)
        creel_file_initialize(&layout, header);
    creel_system_unmap(&layout);
    return error;
}

/* Gives ENOTSUP if the file system has no unnamed files, or there is no /proc to name one through. */
static int create_from_unnamed(const char *folder, const char *path, unsigned permissions,
                               const creel_file_header *header)
{
    const int fd = open_unnamed_file(folder, permissions);
    if (fd < 0)
        return ENOTSUP;
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
    int error = write_empty_mailbox(fd, header);
    if (error == 0 && linkat(AT_FDCWD, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0)
        error = errno == ENOENT ? ENOTSUP : errno;
    close(fd);
    return error;
}

/* A creator that is killed here leaves its temporary file behind, but nothing at `path`. */
static int create_from_temporary(const char *folder, const char *path, unsigned permissions,
                                 const creel_file_header *header)
{
    uint64_t suffix;
    creel_random_bytes(&suffix, sizeof suffix);
    char name[PATH_MAX + 32];
    snprintf(name, sizeof name, "%s.creel-%016" PRIx64, folder, suffix);
    const int fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, (mode_t)permissions);
    if (fd < 0)
        return errno;
    int error = write_empty_mailbox(fd, header);
    if (error == 0 && link(name, path) != 0)
        error = errno;
    unlink(name);
    close(fd);
    return error;
}

int creel_system_create(const char *path, unsigned permissions, const creel_file_header *header)
{
    struct stat about;
    if (lstat(path, &about) == 0)
        return EEXIST;
    char folder[PATH_MAX];
    int error = folder_of_path(path, folder);
    if (error == 0)
        error = create_from_unnamed(folder, path, permissions, header);
    return error == ENOTSUP ? create_from_temporary(folder, path, permissions, header) : error;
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
static int check_file_owner(const char *path, const struct stat *about)
{
    if (about->st_uid == geteuid())
        return 0;
    char folder[PATH_MAX];
    const int error = folder_of_path(path, folder);
    if (error != 0)
        return error;
    struct stat about_folder;
    if (stat(folder, &about_folder) != 0)
        return errno;
    return about_folder.st_mode & S_ISVTX ? EACCES : 0;
}

/* Opens `path`, which must still be the file that `expected` describes. */
static int open_same_file(const char *path, const struct stat *expected, int *fd)
{
    *fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK);
    if (*fd >= 0 && *fd <= STDERR_FILENO) {
        /* The program has closed a standard stream, and whatever it prints there would land in the file. */
        const int low = *fd;
        *fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(low);
    }
    struct stat about;
    if (*fd < 0 || fstat(*fd, &about) != 0)
        return errno;
    const bool is_same = about.st_dev == expected->st_dev && about.st_ino == expected->st_ino &&
                         about.st_uid == expected->st_uid && S_ISREG(about.st_mode);
    return is_same ? 0 : EAGAIN;
}

int creel_system_open_twice(const char *path, bool must_trust, int *first, int *second)
{
    /* It looks before it opens, because merely opening a device can have effects. */
    struct stat about;
    if (lstat(path, &about) != 0)
        return errno;
    int error = check_file_kind(&about);
    if (error == 0 && must_trust)
        error = check_file_owner(path, &about);
    if (error == 0)
        error = open_same_file(path, &about, first);
    if (error == 0)
        error = open_same_file(path, &about, second);
    if (error != 0) {
        creel_system_close(first);
        creel_system_close(second);
    }
    return error;
}

int creel_system_read_header(int fd, creel_file_header *header, uint64_t *file_size)
{
    struct stat about;
    const ssize_t got = pread(fd, header, sizeof *header, 0);
    if (got < 0 || fstat(fd, &about) != 0)
        return errno;
    *file_size = (size_t)got < sizeof *header ? (uint64_t)got : (uint64_t)about.st_size;
    return 0;
}
