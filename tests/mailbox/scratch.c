#include "mailbox/scratch.h"

#include "mailbox/operations.h"
#include "support/require.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/dev/shm/creel-mailbox-XXXXXX";
static pid_t folder_owner;

static void remove_folder(void)
{
    DIR *listing = getpid() == folder_owner ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}

const char *scratch_folder(void)
{
    if (folder_owner == 0) {
        REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
        folder_owner = getpid();
    }
    return folder;
}

scratch_name scratch_file(const char *name)
{
    scratch_name file;
    snprintf(file.path, sizeof file.path, "%s/%s", scratch_folder(), name);
    return file;
}

static creel_mailbox *open_with(const char *path, creel_mailbox_options options)
{
    creel_mailbox *mailbox = NULL;
    REQUIRE_OK(creel_mailbox_open(&mailbox, path, &options));
    return mailbox;
}

creel_mailbox *open_existing(const char *path)
{
    return open_with(path, (creel_mailbox_options){.mode = CREEL_OPEN_ONLY});
}

creel_mailbox *open_to_read(const char *path)
{
    return open_with(path, (creel_mailbox_options){.mode = CREEL_READ_ONLY});
}

creel_mailbox *open_fresh(const char *path, creel_mailbox_options options)
{
    unlink(path);
    options.mode = CREEL_CREATE_ONLY;
    return open_with(path, options);
}

void abandon(creel_mailbox *mailbox)
{
    mailbox->is_inherited = true;
    creel_mailbox_destroy(mailbox);
}

void image_read(file_image *image, const char *path)
{
    const int fd = open(path, O_RDONLY);
    REQUIRE(fd >= 0);
    const ssize_t size = read(fd, image->bytes, sizeof image->bytes);
    REQUIRE(size >= 0 && (size_t)size < sizeof image->bytes);
    image->size = (size_t)size;
    close(fd);
}

void image_write(const file_image *image, const char *path)
{
    const int fd = open(path, O_WRONLY | O_CREAT, 0600);
    REQUIRE(fd >= 0);
    REQUIRE_EQ(write(fd, image->bytes, image->size), image->size);
    if (lseek(fd, 0, SEEK_END) != (off_t)image->size)
        REQUIRE_EQ(ftruncate(fd, (off_t)image->size), 0);
    close(fd);
}

bool image_equals(const file_image *a, const file_image *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

creel_file_layout image_layout(file_image *image)
{
    creel_file_layout layout = creel_file_layout_of((const void *)image->bytes);
    creel_file_layout_place(&layout, image->bytes);
    return layout;
}

void image_sign(file_image *image)
{
    creel_file_header_sign((void *)image->bytes);
}
