#include "mailbox/os.h"

#include "base/clock.h"
#include "base/host.h"
#include "base/system.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(off_t) == 8, "a handle's number is a file offset of 61 bits");

/* From <linux/falloc.h>, which a musl compiler may not have. */
enum { FALLOCATE_KEEP_SIZE = 0x01, FALLOCATE_UNSHARE = 0x40 };

static const short byte_lock_types[] = {
    [CREEL_BYTE_UNLOCKED] = F_UNLCK, [CREEL_BYTE_SHARED] = F_RDLCK, [CREEL_BYTE_EXCLUSIVE] = F_WRLCK};

/* The numbers are those of statfs(2), and of each file system's source. */
creel_medium creel_os_medium(int fd)
{
    struct statfs about;
    switch (fstatfs(fd, &about) == 0 ? (uint32_t)about.f_type : 0) {
    case 0x01021994: /* tmpfs */
    case 0x858458F6: /* ramfs */
        return CREEL_IN_MEMORY;
    case 0x00006969: /* NFS */
    case 0xFF534D42: /* CIFS */
    case 0xFE534D42: /* SMB 2 and 3 */
    case 0x01021997: /* 9P */
    case 0x00C36400: /* Ceph */
    case 0x5346414F: /* OpenAFS */
    case 0x6B414653: /* Linux's own AFS */
    case 0x73757245: /* Coda */
    case 0x65735546: /* FUSE, which has sshfs, GlusterFS and virtiofs */
    case 0x786F4256: /* VirtualBox's shared folders */
    case 0x01161970: /* GFS2 */
    case 0x7461636F: /* OCFS2 */
    case 0x0BD00BD0: /* Lustre */
    case 0x47504653: /* GPFS */
        return CREEL_REMOTE;
    default:
        return CREEL_ON_DISK;
    }
}

int creel_os_lock_byte(int fd, uint64_t offset, creel_byte_lock lock)
{
    struct flock range = {.l_type = byte_lock_types[lock], .l_start = (off_t)offset, .l_len = 1};
    if (fcntl(fd, F_OFD_SETLK, &range) == 0)
        return 0;
    if (errno == EINVAL) /* a kernel older than Linux 3.15 */
        return ENOSYS;
    return errno == EACCES ? EAGAIN : errno;
}

bool creel_os_would_conflict(int fd, uint64_t offset, uint64_t count, creel_byte_lock lock)
{
    struct flock range = {.l_type = byte_lock_types[lock], .l_start = (off_t)offset, .l_len = (off_t)count};
    return fcntl(fd, F_OFD_GETLK, &range) != 0 || range.l_type != F_UNLCK;
}

static int allocate_file_space(int fd, uint64_t size, bool has_holes)
{
    const int error = has_holes ? posix_fallocate(fd, 0, (off_t)size) : 0;
    if (error != 0 || fallocate(fd, FALLOCATE_UNSHARE | FALLOCATE_KEEP_SIZE, 0, (off_t)size) == 0)
        return error;
    return errno == EOPNOTSUPP ? 0 : errno;
}

creel_status creel_os_status(int error)
{
    if (error == 0)
        return CREEL_OK;
    errno = error;
    switch (error) {
    case ENOENT:
        return CREEL_NOT_FOUND;
    case EEXIST:
        return CREEL_EXISTS;
    case ENOSYS:
    case EREMOTE:
        return CREEL_UNSUPPORTED;
    default:
        return CREEL_SYSTEM;
    }
}

void creel_os_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int creel_os_size(int fd, uint64_t *size)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return errno;
    *size = (uint64_t)about.st_size;
    return 0;
}

int creel_os_read(int fd, void *bytes, size_t size, uint64_t offset)
{
    memset(bytes, 0, size);
    return pread(fd, bytes, size, (off_t)offset) < 0 ? errno : 0;
}

int creel_os_write(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t at = 0; at < size;) {
        const ssize_t written = pwrite(fd, (const char *)bytes + at, size - at, (off_t)(offset + at));
        if (written < 0)
            return errno;
        at += (size_t)written;
    }
    return 0;
}

int creel_os_truncate(int fd, uint64_t size)
{
    return ftruncate(fd, (off_t)size) == 0 ? 0 : errno;
}

int creel_os_reserve(int fd, uint64_t size)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return errno;
    const bool grows = (uint64_t)about.st_size < size;
    struct rlimit limit;
    if (grows && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > (uint64_t)limit.rlim_cur)
        return EFBIG; /* going past the limit would raise SIGXFSZ */
    int error;
    do
        error = allocate_file_space(fd, size, grows || (uint64_t)about.st_blocks * 512 < size);
    while (error == EINTR);
    return error;
}

int creel_os_map(int fd, bool is_writable, creel_file_layout *layout)
{
    void *mapping = mmap(NULL, (size_t)layout->size, is_writable ? PROT_READ | PROT_WRITE : PROT_READ,
                         MAP_SHARED, fd, (off_t)layout->start);
    if (mapping == MAP_FAILED)
        return errno;
    /* Linux's own read-ahead gathers pages into folios of up to 2 MiB, and a sync writes a whole folio for
     * one byte that has changed. If the advice is refused, that only costs time. */
    madvise(mapping, (size_t)layout->size, MADV_RANDOM);
    creel_file_layout_place(layout, mapping);
    return 0;
}

/* One call reads no more than the device's read-ahead, which is 128 KiB by default. */
void creel_os_read_ahead(const creel_file_layout *layout, uint64_t size)
{
    enum { STEP = 128 << 10 };
    for (uint64_t at = 0; at < size; at += STEP)
        if (madvise(layout->bytes + at, creel_min(STEP, (size_t)(size - at)), MADV_WILLNEED) != 0)
            return;
}

void creel_os_unmap(creel_file_layout *layout)
{
    if (layout->bytes)
        munmap(layout->bytes, (size_t)layout->size);
    layout->bytes = NULL;
}

int creel_os_sync(int fd)
{
    return creel_os_medium(fd) == CREEL_IN_MEMORY || fsync(fd) == 0 ? 0 : errno;
}

int creel_os_sync_mapped(int fd, const creel_file_layout *layout, uint64_t start)
{
    /* Valgrind takes msync for a read of every byte, which would be slow and would race with other threads.
     */
    if (creel_host.detector)
        return creel_os_sync(fd);
    start -= start % (uint64_t)sysconf(_SC_PAGESIZE);
    return msync(layout->bytes + start, (size_t)(layout->size - start), MS_SYNC) == 0 ? 0 : errno;
}

int64_t creel_os_wall_clock(void)
{
    return creel_read_clock(CLOCK_REALTIME);
}

#endif
