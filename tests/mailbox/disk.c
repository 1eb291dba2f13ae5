#include "mailbox/disk.h"

#include "support/harness.h"
#include "support/wrap.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { SECTORS = sizeof((file_image *)0)->bytes / CREEL_FILE_SECTOR, MOST_VERSIONS = 16 };

struct disk_settings disk;
static atomic_size_t syncs;

/* In each list the first is what the disk had at the last sync, and the last is the present. */
struct sector_history {
    size_t count;
    unsigned char versions[MOST_VERSIONS][CREEL_FILE_SECTOR];
};

static struct recording {
    void (*on_change)(void); /* NULL unless it is recording */
    int fd;                  /* -1 until there is a file */
    bool has_name, name_is_on_disk;
    size_t size_count, sizes[MOST_VERSIONS];
    struct sector_history sectors[SECTORS];
} recording;

WRAPS(fstatfs64, pretended_fstatfs, real_fstatfs);
WRAPS(fsync, recorded_fsync, real_fsync);
WRAPS(ftruncate64, recorded_ftruncate, real_ftruncate);
WRAPS(linkat, recorded_linkat, real_linkat);
WRAPS(mmap64, recorded_mmap, real_mmap);
WRAPS(msync, recorded_msync, real_msync);
WRAPS(posix_fallocate64, recorded_fallocate, real_fallocate);
WRAPS(pwrite64, recorded_pwrite, real_pwrite);

size_t disk_syncs(void)
{
    return atomic_load_explicit(&syncs, memory_order_relaxed);
}

/* A full list loses a version from its middle, so the oldest and the newest are always there. */
static void add_version(struct sector_history *sector, const unsigned char *bytes)
{
    if (memcmp(sector->versions[sector->count - 1], bytes, CREEL_FILE_SECTOR) == 0)
        return;
    if (sector->count == MOST_VERSIONS)
        memcpy(sector->versions[MOST_VERSIONS / 2], sector->versions[--sector->count], CREEL_FILE_SECTOR);
    memcpy(sector->versions[sector->count++], bytes, CREEL_FILE_SECTOR);
}

static void look_at_file(void)
{
    if (recording.fd < 0)
        return;
    static file_image now;
    const ssize_t size = pread(recording.fd, now.bytes, sizeof now.bytes, 0);
    REQUIRE(size >= 0 && (size_t)size < sizeof now.bytes);
    memset(now.bytes + size, 0, CREEL_FILE_SECTOR - (size_t)size % CREEL_FILE_SECTOR);
    for (size_t at = 0; at < (size_t)size; at += CREEL_FILE_SECTOR)
        add_version(&recording.sectors[at / CREEL_FILE_SECTOR], now.bytes + at);
    if (recording.sizes[recording.size_count - 1] != (size_t)size) {
        REQUIRE(recording.size_count < MOST_VERSIONS);
        recording.sizes[recording.size_count++] = (size_t)size;
    }
}

static void keep_latest_sectors(size_t start, size_t end)
{
    for (size_t i = start / CREEL_FILE_SECTOR; i < SECTORS && i * CREEL_FILE_SECTOR < end; i++) {
        struct sector_history *sector = &recording.sectors[i];
        memmove(sector->versions[0], sector->versions[sector->count - 1], CREEL_FILE_SECTOR);
        sector->count = 1;
    }
}

static void keep_latest_file(void)
{
    const size_t size = recording.sizes[0] = recording.sizes[recording.size_count - 1];
    recording.size_count = 1;
    keep_latest_sectors(0, SIZE_MAX);
    for (size_t i = (size + CREEL_FILE_SECTOR - 1) / CREEL_FILE_SECTOR; i < SECTORS; i++)
        memset(recording.sectors[i].versions[0], 0, CREEL_FILE_SECTOR);
}

/* It takes over `fd`, and starts from an empty file with no name. */
static void follow_file(int fd)
{
    if (recording.fd >= 0)
        close(recording.fd);
    recording.fd = fd;
    recording.has_name = recording.name_is_on_disk = false;
    recording.sizes[0] = 0;
    recording.size_count = 1;
    for (size_t i = 0; i < SECTORS; i++)
        recording.sectors[i].count = 1;
    keep_latest_file();
}

void disk_record(const char *path, void (*on_change)(void))
{
    disk.kind = DISK_EXT4;
    recording.on_change = on_change;
    recording.fd = -1;
    follow_file(open(path, O_RDONLY));
    look_at_file();
    keep_latest_file();
    recording.has_name = recording.name_is_on_disk = recording.fd >= 0;
}

void disk_stop_recording(void)
{
    follow_file(-1);
    recording.on_change = NULL;
    disk.kind = 0;
}

/* Of four images, one is mostly old, one is mostly new, and two are evenly mixed. */
static size_t draw_version(size_t count, size_t style, uint64_t *seed)
{
    if (style < 2 && test_random(seed, 8) > 0)
        return style * (count - 1);
    return test_random(seed, count);
}

bool disk_cut(file_image *image, uint64_t *seed)
{
    look_at_file();
    const size_t style = test_random(seed, 4);
    image->size = recording.sizes[test_random(seed, recording.size_count)];
    for (size_t at = 0; at < image->size; at += CREEL_FILE_SECTOR) {
        const struct sector_history *sector = &recording.sectors[at / CREEL_FILE_SECTOR];
        memcpy(image->bytes + at, sector->versions[draw_version(sector->count, style, seed)],
               CREEL_FILE_SECTOR);
    }
    return recording.name_is_on_disk || (recording.has_name && test_random(seed, 2));
}

static void note_change(void)
{
    if (!recording.on_change)
        return;
    look_at_file();
    recording.on_change();
}

int pretended_fstatfs(int fd, struct statfs64 *about)
{
    const int result = real_fstatfs(fd, about);
    if (disk.kind != 0)
        about->f_type = (__fsword_t)disk.kind;
    return result;
}

/* False, with errno set, if the sync is to fail. */
static bool begin_sync(void)
{
    atomic_fetch_add_explicit(&syncs, 1, memory_order_relaxed);
    note_change();
    const int error = disk.before_sync ? disk.before_sync() : 0;
    errno = error != 0 ? error : errno;
    return error == 0;
}

int recorded_fsync(int fd)
{
    struct stat about;
    if (!begin_sync() || fstat(fd, &about) != 0)
        return -1;
    if (recording.on_change && S_ISDIR(about.st_mode))
        recording.name_is_on_disk = recording.has_name;
    else if (recording.on_change)
        keep_latest_file();
    note_change();
    return real_fsync(fd);
}

/* The file's mappings that can be written, newest last. An address that is used again is found there first.
 */
static struct mapping {
    uintptr_t address;
    size_t size, offset;
} mappings[8];

void *recorded_mmap(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    void *mapped = real_mmap(address, size, protection, flags, fd, offset);
    if (recording.on_change && protection & PROT_WRITE) {
        memmove(mappings, mappings + 1, sizeof mappings - sizeof *mappings);
        mappings[COUNT_OF(mappings) - 1] = (struct mapping){(uintptr_t)mapped, size, (size_t)offset};
    }
    return mapped;
}

/* Only the bytes that were asked for count, and not the rest of their pages. */
int recorded_msync(void *address, size_t size, int flags)
{
    if (!begin_sync())
        return -1;
    for (size_t i = COUNT_OF(mappings); recording.on_change && flags == MS_SYNC && i-- > 0;) {
        const size_t start = (uintptr_t)address - mappings[i].address;
        if (start < mappings[i].size) {
            keep_latest_sectors(mappings[i].offset + start, mappings[i].offset + start + size);
            break;
        }
    }
    note_change();
    return real_msync(address, size, flags);
}

int recorded_fallocate(int fd, off64_t offset, off64_t length)
{
    struct stat about;
    if (recording.on_change && fstat(fd, &about) == 0 && about.st_size == 0)
        follow_file(dup(fd));
    note_change();
    return disk.fallocate_error ? disk.fallocate_error : real_fallocate(fd, offset, length);
}

int recorded_linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    const bool is_missing = disk.has_no_proc && strncmp(from, "/proc/", 6) == 0;
    const int result = real_linkat(from_folder, is_missing ? "" : from, to_folder, to, flags);
    if (recording.on_change && result == 0)
        recording.has_name = true;
    return result;
}

int recorded_ftruncate(int fd, off64_t size)
{
    note_change();
    return real_ftruncate(fd, size);
}

static atomic_size_t bytes_written;

size_t disk_bytes_written(void)
{
    return bytes_written;
}

ssize_t recorded_pwrite(int fd, const void *bytes, size_t size, off64_t offset)
{
    bytes_written += size;
    note_change();
    return real_pwrite(fd, bytes, size, offset);
}
