/* Making a handle on a mailbox file, and letting go of it. */
#include "base/cancel.h"
#include "base/memory.h"
#include "base/sized.h"
#include "mailbox/file.h"
#include "mailbox/image.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

#include <errno.h>
#include <unistd.h>

enum {
    OWNER_READ_WRITE = 0600,
    ALL_PERMISSIONS = 0777,
    OPEN_ATTEMPTS = 100 /* against others who keep replacing the file */
};

/* The mapping goes before the handle's presence does, for others may take over its locks from then on. */
static void close_file(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    creel_os_unmap(&file->layout);
    creel_os_close(&file->presence_fd);
    creel_os_close(&file->mapped_fd);
}

static void free_file(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    const int error = errno;
    creel_mailbox_block_forks(mailbox);
    close_file(mailbox);
    creel_mailbox_allow_forks(mailbox);
    creel_mailbox_unregister(mailbox);
    if (!mailbox->is_inherited) {
        creel_waitq_destroy(&file->syncs.waiters);
        creel_mutex_destroy(&file->syncs.mutex);
    }
    creel_path_free(&file->path);
    creel_free(file);
    errno = error;
}

static void leave_and_free_file(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    if (!mailbox->is_inherited) {
        const int error = errno;
        creel_file_leave(file);
        errno = error;
        creel_file_control *control = file->layout.control;
        const void *const edges[] = {(void *)&control->putters.lock, (void *)&control->getters.lock,
                                     (void *)&control->put,          (void *)&control->sealed,
                                     (void *)&control->free,         (void *)&control->has_failed_sync};
        for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
            creel_detector_forget(edges[i]);
    }
    free_file(mailbox);
}

/* A handle has these until it has entered a session. */
static const creel_mailbox_operations reading_operations = {.size = sizeof reading_operations,
                                                            .destroy = free_file,
                                                            .drop_inherited = close_file,
                                                            .get_stats = creel_file_get_stats,
                                                            .check = creel_file_check,
                                                            .for_each = creel_file_for_each};

static const creel_mailbox_operations file_operations = {.size = sizeof file_operations,
                                                         .destroy = leave_and_free_file,
                                                         .drop_inherited = close_file,
                                                         .put = creel_file_put,
                                                         .get = creel_file_get,
                                                         .done = creel_file_done,
                                                         .give_back = creel_file_give_back,
                                                         .join = creel_file_join,
                                                         .seal = creel_file_seal,
                                                         .get_stats = creel_file_get_stats,
                                                         .check = creel_file_check,
                                                         .give_back_after = creel_file_give_back_after,
                                                         .put_back = creel_file_put_back,
                                                         .sync = creel_file_sync,
                                                         .for_each = creel_file_for_each};

static creel_status write_empty_image(int fd, void *header)
{
    return creel_image_write(fd, 0, header, NULL, NULL);
}

static creel_status create_file(const creel_path *path, const creel_mailbox_options *options)
{
    creel_file_header header;
    const creel_status status = creel_file_header_make(&header, options);
    if (status != CREEL_OK)
        return status;
    const unsigned permissions = options->permissions ? options->permissions : OWNER_READ_WRITE;
    return creel_path_create(path, permissions, write_empty_image, &header);
}

static creel_status open_descriptors(creel_file *file, const creel_mailbox_options *options)
{
    const creel_open_mode mode = options->mode;
    const bool may_create = mode == CREEL_OPEN_OR_CREATE || mode == CREEL_CREATE_ONLY;
    int error = mode == CREEL_CREATE_ONLY ? ENOENT : 0;
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        if (error == ENOENT) {
            const creel_status status = create_file(&file->path, options);
            if (status != CREEL_OK && (status != CREEL_EXISTS || mode == CREEL_CREATE_ONLY))
                return status;
        }
        creel_mailbox_block_forks(&file->base);
        error = creel_path_open_twice(&file->path, mode, &file->mapped_fd, &file->presence_fd);
        creel_mailbox_allow_forks(&file->base);
        if (error != EAGAIN && (error != ENOENT || !may_create))
            break;
    }
    return creel_os_status(error);
}

creel_status creel_file_open(creel_file **opened, const char *path, const creel_mailbox_options *options)
{
    *opened = NULL;
    creel_file *file = creel_alloc_aligned(sizeof *file);
    if (!file)
        return CREEL_NO_MEMORY;
    file->mapped_fd = file->presence_fd = -1;
    if (!creel_mailbox_register(&file->base, &reading_operations)) {
        creel_free(file);
        return CREEL_NO_MEMORY;
    }
    creel_mutex_init(&file->syncs.mutex);
    creel_waitq_init(&file->syncs.waiters);
    file->process = (uint32_t)getpid();
    *opened = file;

    creel_status status = creel_path_resolve(&file->path, path);
    if (status == CREEL_OK)
        status = open_descriptors(file, options);
    if (status != CREEL_OK || options->mode == CREEL_READ_ONLY)
        return status;
    const creel_medium medium = creel_os_medium(file->mapped_fd);
    file->is_on_disk = medium == CREEL_ON_DISK;
    file->syncs_puts = file->is_on_disk && !options->skip_sync;
    return creel_os_status(medium == CREEL_REMOTE ? EREMOTE : 0);
}

creel_status creel_file_start(creel_file *file, const creel_mailbox_options *sizes)
{
    const creel_status status = creel_file_enter(file, sizes);
    if (status != CREEL_OK)
        return status;
    /* Valgrind records every futex call as a plain store to its word, though the kernel only reads it. The
     * four signals are only ever accessed atomically and guard no memory, so this can hide no race. */
    creel_detector_retire((const void *)&file->layout.control->items, 4 * sizeof(creel_file_signal));
    creel_mailbox_block_forks(&file->base);
    file->base.operations = &file_operations;
    creel_mailbox_allow_forks(&file->base);
    return CREEL_OK;
}

static bool file_options_are_valid(const creel_mailbox_options *options)
{
    const unsigned permissions = options->permissions;
    return (unsigned)options->mode <= CREEL_READ_ONLY && permissions <= ALL_PERMISSIONS &&
           (permissions == 0 || (permissions & OWNER_READ_WRITE) == OWNER_READ_WRITE);
}

creel_status creel_mailbox_open_sized(creel_mailbox **mailbox, const char *path,
                                      const creel_mailbox_options *options, size_t options_size)
{
    creel_mailbox_options ours;
    if (!mailbox || !path || !creel_sized_read(&ours, sizeof ours, options, options_size) ||
        !file_options_are_valid(&ours))
        return CREEL_INVALID;
    const creel_cancel_state state = creel_cancel_defer();
    creel_file *file;
    creel_status status = creel_file_open(&file, path, &ours);
    if (status == CREEL_OK)
        status = ours.mode == CREEL_READ_ONLY ? creel_file_enter_to_read(file, false)
                                              : creel_file_start(file, NULL);
    if (status == CREEL_OK)
        *mailbox = &file->base;
    else
        creel_file_close(file);
    creel_cancel_restore(state);
    return status;
}

void creel_file_close(creel_file *file)
{
    if (file)
        file->base.operations->destroy(&file->base);
}

#endif
