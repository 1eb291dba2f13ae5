/* Making and opening files, and refusing those that are not sound mailboxes. */
#include "mailbox/checksum.h"
#include "mailbox/disk.h"
#include "mailbox/fixture.h"
#include "support/wrap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const creel_mailbox_options tiny = {.capacity = 1, .max_taken = 1};

static creel_status try_open(const char *path, creel_mailbox_options options)
{
    creel_mailbox *mailbox = NULL;
    const creel_status status = creel_mailbox_open(&mailbox, path, &options);
    const int error = errno;
    REQUIRE((mailbox != NULL) == (status == CREEL_OK));
    creel_mailbox_destroy(mailbox);
    errno = error;
    return status;
}

static void require_system_error(const char *path, creel_mailbox_options options, int error)
{
    REQUIRE_STATUS(try_open(path, options), CREEL_SYSTEM);
    REQUIRE_EQ(errno, error);
}

static size_t count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    REQUIRE(listing);
    size_t count = 0;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count - 2;
}

TEST(the_mode_says_whether_the_file_must_exist)
{
    const char *path = fixture_path();
    REQUIRE_STATUS(try_open(path, (creel_mailbox_options){.mode = CREEL_OPEN_ONLY}), CREEL_NOT_FOUND);
    REQUIRE_STATUS(try_open(scratch_file("no/folder").path, tiny), CREEL_NOT_FOUND);
    REQUIRE_OK(try_open(path, (creel_mailbox_options){.capacity = 1000}));
    REQUIRE_STATUS(try_open(path, (creel_mailbox_options){.mode = CREEL_CREATE_ONLY}), CREEL_EXISTS);

    creel_mailbox *mailbox;
    REQUIRE_OK(creel_mailbox_open(&mailbox, path, &(creel_mailbox_options){.capacity = SIZE_MAX}));
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.capacity == 1024 && stats.max_message == 64);
    creel_mailbox_destroy(mailbox);
}

TEST(the_defaults_are_16_mib_and_private)
{
    creel_mailbox *mailbox;
    REQUIRE_EQ(chdir(scratch_folder()), 0);
    umask(022);
    REQUIRE_OK(creel_mailbox_open(&mailbox, "here", NULL));
    const creel_mailbox_stats stats = stats_of(mailbox);
    REQUIRE(stats.capacity == 16 << 20 && stats.max_message == 1 << 20 && stats.used == 0);
    creel_mailbox_destroy(mailbox);
    struct stat about;
    REQUIRE(stat("here", &about) == 0 && (about.st_mode & 0777) == 0600);
    REQUIRE(about.st_blocks * 512 >= about.st_size);

    REQUIRE_OK(try_open("shared", (creel_mailbox_options){.capacity = 1, .permissions = 0666}));
    REQUIRE(stat("shared", &about) == 0 && (about.st_mode & 0777) == 0644);
}

TEST(options_that_cannot_work_make_no_file)
{
    const char *path = fixture_path();
    const creel_mailbox_options invalid[] = {
        {.mode = CREEL_READ_ONLY + 1}, {.permissions = 04600}, {.permissions = 0400}};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        REQUIRE_STATUS(try_open(path, invalid[i]), CREEL_INVALID);
    const creel_mailbox_options too_big[] = {{.capacity = SIZE_MAX},
                                             {.capacity = SIZE_MAX / 2},
                                             {.max_message = SIZE_MAX},
                                             {.max_taken = (1 << 24) + 1}};
    for (size_t i = 0; i < COUNT_OF(too_big); i++)
        REQUIRE_STATUS(try_open(path, too_big[i]), CREEL_TOO_BIG);

    creel_mailbox *mailbox;
    const creel_mailbox_options later[] = {tiny, tiny};
    REQUIRE_STATUS(creel_mailbox_open_sized(&mailbox, path, later, sizeof later), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_open(NULL, path, NULL), CREEL_INVALID);
    REQUIRE_STATUS(creel_mailbox_open(&mailbox, NULL, NULL), CREEL_INVALID);
    REQUIRE_EQ(count_entries(scratch_folder()), 0);
}

TEST(only_a_regular_file_is_opened)
{
    REQUIRE_OK(try_open(fixture_path(), tiny));
    REQUIRE_EQ(chdir(scratch_folder()), 0);
    REQUIRE(symlink(fixture_path(), "link") == 0 && symlink("absent", "dangling") == 0);
    REQUIRE_EQ(mkfifo("fifo", 0600), 0);
    require_system_error("link", tiny, ELOOP);
    require_system_error("dangling", tiny, ELOOP);
    require_system_error("fifo", tiny, ENODEV);
    require_system_error(".", tiny, EISDIR);
    REQUIRE(access("absent", F_OK) != 0);

    char long_path[PATH_MAX + 2] = {0};
    memset(long_path, '/', PATH_MAX + 1);
    require_system_error(long_path, (creel_mailbox_options){.mode = CREEL_CREATE_ONLY}, ENAMETOOLONG);
}

static bool is_another_user;

WRAPS(geteuid, pretended_geteuid, real_geteuid);

uid_t pretended_geteuid(void)
{
    return real_geteuid() + is_another_user;
}

TEST(another_users_file_in_a_sticky_folder_must_be_asked_for)
{
    REQUIRE_OK(try_open(fixture_path(), tiny));
    is_another_user = true;
    REQUIRE_OK(try_open(fixture_path(), tiny));
    REQUIRE_EQ(chmod(scratch_folder(), 01700), 0);
    require_system_error(fixture_path(), tiny, EACCES);
    REQUIRE_OK(try_open(fixture_path(), (creel_mailbox_options){.mode = CREEL_OPEN_ONLY}));
}

TEST(a_file_is_made_by_a_temporary_name_where_it_must_be)
{
    disk.has_no_proc = true;
    REQUIRE_OK(try_open(fixture_path(), tiny));
    REQUIRE_EQ(count_entries(scratch_folder()), 1);
}

/* tool.sh fills a real file system too, where it may mount one. */
TEST(a_lack_of_space_is_an_error_at_open)
{
    disk.fallocate_error = ENOSPC;
    require_system_error(fixture_path(), tiny, ENOSPC);
    disk.fallocate_error = 0;
    struct rlimit limit;
    REQUIRE_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
    REQUIRE_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, limit.rlim_max}), 0);
    require_system_error(fixture_path(), (creel_mailbox_options){0}, EFBIG);
    REQUIRE_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
    REQUIRE_EQ(count_entries(scratch_folder()), 0);
}

TEST(the_holes_in_a_sparse_copy_are_filled_at_open)
{
    REQUIRE_OK(try_open(fixture_path(), (creel_mailbox_options){.capacity = 1 << 20}));
    const int fd = open(fixture_path(), O_RDWR); /* The hole is among the leases, which are still zeros. */
    REQUIRE(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 4096, 32768) == 0 && close(fd) == 0);
    disk.fallocate_error = ENOSPC;
    require_system_error(fixture_path(), tiny, ENOSPC);
    disk.fallocate_error = 0;
    REQUIRE_OK(try_open(fixture_path(), tiny));
}

TEST(a_failed_open_or_check_leaks_no_memory_or_descriptor)
{
    REQUIRE_OK(try_open(fixture_path(), tiny));
    const size_t descriptors = count_entries("/proc/self/fd");
    for (size_t granted = 0;; granted++) {
        creel_mailbox *mailbox = NULL;
        test_refuse_allocations(granted, false);
        creel_status status = creel_mailbox_open(&mailbox, fixture_path(), NULL);
        if (status == CREEL_OK)
            status = creel_mailbox_check(mailbox, CREEL_NOWAIT);
        const bool was_refused = test_allow_allocations();
        REQUIRE_STATUS(status, was_refused ? CREEL_NO_MEMORY : CREEL_OK);
        if (mailbox)
            REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
        creel_mailbox_destroy(mailbox);
        REQUIRE(test_blocks_alive() == 0 && count_entries("/proc/self/fd") == descriptors);
        if (!was_refused) {
            REQUIRE(granted >= 4);
            return;
        }
    }
}

TEST(a_closed_standard_stream_does_not_become_the_file)
{
    close(STDIN_FILENO);
    creel_mailbox *mailbox = open_small(1, 1);
    REQUIRE_EQ(fcntl(STDIN_FILENO, F_GETFD), -1);
    creel_mailbox_destroy(mailbox);
}

static void open_and_put(size_t index, void *path)
{
    (void)index;
    creel_mailbox *mailbox;
    REQUIRE_OK(creel_mailbox_open(&mailbox, path, &(creel_mailbox_options){.capacity = 4096}));
    put_text(mailbox, "here");
    creel_mailbox_destroy(mailbox);
}

TEST(racing_creators_share_one_file)
{
    scratch_name file = scratch_file("raced");
    for (size_t round = 0; round < test_scale(10, 2); round++) {
        test_run_threads(4, open_and_put, file.path);
        creel_mailbox *mailbox = open_existing(file.path);
        REQUIRE_EQ(unlink(file.path), 0);
        REQUIRE_EQ(stats_of(mailbox).waiting, 4);
        creel_mailbox_destroy(mailbox);
    }
}

static creel_status open_fixture(void *unused)
{
    (void)unused;
    return try_open(fixture_path(), tiny);
}

/* The test stands for an opener that is auditing, or for one that has just followed a failed audit. */
TEST_EACH(an_opener_does_not_rely_on_an_audit_that_has_not_passed, 2)
{
    REQUIRE_OK(try_open(fixture_path(), tiny));
    file_image image;
    image_read(&image, fixture_path());
    image_layout(&image).control->ledgers[0].done++;
    image_write(&image, fixture_path());
    const int fd = open(fixture_path(), O_RDWR);
    REQUIRE_EQ(creel_os_lock_byte(fd, 0, _i ? CREEL_BYTE_SHARED : CREEL_BYTE_EXCLUSIVE), 0);
    test_call call;
    test_start(&call, open_fixture, NULL);
    await_nap();
    close(fd);
    REQUIRE_STATUS(test_finish(&call), CREEL_DAMAGED);
}

static void require_refused(const file_image *image, creel_status status, int error)
{
    image_write(image, fixture_path());
    REQUIRE_STATUS(try_open(fixture_path(), tiny), status);
    REQUIRE_EQ(errno, error);
    file_image after;
    image_read(&after, fixture_path());
    REQUIRE(image_equals(image, &after));
}

TEST(each_kind_of_bad_file_is_named_and_left_unchanged)
{
    file_image sound, image = {0};
    REQUIRE_OK(try_open(fixture_path(), tiny));
    image_read(&sound, fixture_path());
    require_refused(&image, CREEL_DAMAGED, EILSEQ);
    image.size = sound.size;
    require_refused(&image, CREEL_DAMAGED, EILSEQ);

    image = sound;
    const size_t cuts[] = {8, 127, 128, sound.size - 1};
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        image.size = cuts[i];
        require_refused(&image, CREEL_DAMAGED, ERANGE);
    }
    image.bytes[sound.size] = 0;
    image.size = sound.size + 1;
    require_refused(&image, CREEL_DAMAGED, EBADMSG);
    creel_file_header *header = (void *)image.bytes;
    header->optional_features = 1;
    image_sign(&image);
    image_write(&image, fixture_path());
    REQUIRE_OK(try_open(fixture_path(), tiny));

    const struct {
        uint64_t *field, value;
        creel_status status;
    } edits[] = {{&header->version, CREEL_FILE_VERSION + 1, CREEL_UNSUPPORTED},
                 {&header->required_features, 1, CREEL_UNSUPPORTED},
                 {&header->version, 0, CREEL_DAMAGED},
                 {&header->capacity, 129, CREEL_DAMAGED},
                 {&header->max_taken, 0, CREEL_DAMAGED},
                 {&header->max_message, UINT64_MAX, CREEL_DAMAGED}};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        image = sound;
        *edits[i].field = edits[i].value;
        require_refused(&image, CREEL_DAMAGED, EBADMSG);
        image_sign(&image);
        require_refused(&image, edits[i].status,
                        edits[i].status == CREEL_DAMAGED ? EBADMSG : EPROTONOSUPPORT);
    }
}

TEST(a_file_that_other_machines_may_use_is_only_read)
{
    REQUIRE_OK(try_open(fixture_path(), tiny));
    file_image image;
    image_read(&image, fixture_path());
    disk.kind = DISK_NFS;
    require_refused(&image, CREEL_UNSUPPORTED, EREMOTE);
    REQUIRE_OK(try_open(fixture_path(), (creel_mailbox_options){.mode = CREEL_READ_ONLY}));
    REQUIRE_STATUS(try_open(scratch_file("new").path, tiny), CREEL_UNSUPPORTED);
    REQUIRE(errno == EREMOTE && count_entries(scratch_folder()) == 1);
}

/* The answers are those of the reference library, libxxhash 0.8.1. */
TEST(the_checksum_is_xxh64)
{
    const struct {
        size_t size;
        uint64_t hash;
    } answers[] = {{0, 0xEF46DB3751D8E999},  {3, 0x622529177845A110},  {4, 0x160DA0C0E622D5CB},
                   {8, 0x2A804731125A2919},  {31, 0xF459A0B3C9455C92}, {32, 0xE8C04670DE48E398},
                   {64, 0x56C138F8ADD8CAC1}, {255, 0xD6CB8717638034F6}};
    unsigned char bytes[255];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(255 - i);
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        REQUIRE(creel_xxh64(bytes, answers[i].size) == answers[i].hash);
}
