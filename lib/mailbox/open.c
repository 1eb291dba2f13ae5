/* Opening a mailbox file, and letting go of it. */
#include "base/cancel.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/sized.h"
#include "mailbox/audit.h"
#include "mailbox/file.h"
#include "mailbox/system.h"

#include <errno.h>

enum {
    OWNER_READ_WRITE = 0600,
    ALL_PERMISSIONS = 0777,
    OPEN_ATTEMPTS = 100, /* against others who keep replacing the file */
    /* Every handle has a shared lock on this byte. An opener that gets it exclusively is alone. */
    OPENERS_BYTE = 0
};

/* The mapping goes before the handle's presence does, for others may take over its locks from then on. */
static void release_file(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    creel_system_unmap(&file->layout);
    creel_system_close(&file->presence_fd);
    creel_system_close(&file->mapped_fd);
}

static void forget_file_edges(const creel_file_control *control)
{
    creel_detector_forget((const void *)&control->put_lock);
    creel_detector_forget((const void *)&control->count);
    creel_detector_forget((const void *)&control->sealed);
    creel_detector_forget((const void *)&control->get_lock);
    creel_detector_forget((const void *)&control->free);
}

static void destroy_file(creel_mailbox *mailbox)
{
    creel_file *file = creel_file_of(mailbox);
    /* If a stopped process has the lock, these messages come back later, as a dead handle's do. */
    creel_file_deferred deferred = {0};
    if (!mailbox->is_inherited && file->held > 0 &&
        creel_file_lock_getters(file, &(creel_file_wait){.timeout = CREEL_NOWAIT}, &deferred) == CREEL_OK) {
        creel_file_reclaim_locked(file, true, &deferred);
        creel_file_unlock_getters(file, &deferred);
    }
    if (file->layout.control)
        forget_file_edges(file->layout.control);
    creel_mailbox_block_forks(mailbox);
    release_file(mailbox);
    creel_mailbox_allow_forks(mailbox);
    creel_mailbox_unregister(mailbox);
    creel_free(file);
}

static const creel_mailbox_operations file_operations = {.size = sizeof file_operations,
                                                         .destroy = destroy_file,
                                                         .drop_inherited = release_file,
                                                         .put = creel_file_put,
                                                         .get = creel_file_get,
                                                         .done = creel_file_done,
                                                         .give_back = creel_file_give_back,
                                                         .join = creel_file_join,
                                                         .seal = creel_file_seal,
                                                         .get_stats = creel_file_get_stats,
                                                         .check = creel_file_check};

static creel_status status_of_file_error(int error)
{
    if (error == 0)
        return CREEL_OK;
    errno = error;
    if (error == ENOENT)
        return CREEL_NOT_FOUND;
    return error == EEXIST ? CREEL_EXISTS : CREEL_SYSTEM;
}

static creel_status create_file(const char *path, const creel_mailbox_options *options)
{
    creel_file_header header;
    const creel_status status = creel_file_header_make(&header, options);
    if (status != CREEL_OK)
        return status;
    const unsigned permissions = options->permissions ? options->permissions : OWNER_READ_WRITE;
    return status_of_file_error(creel_system_create(path, permissions, &header));
}

static creel_status open_descriptors(creel_file *file, const char *path, const creel_mailbox_options *options)
{
    int error = options->mode == CREEL_CREATE_ONLY ? ENOENT : 0;
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        if (error == ENOENT) {
            const creel_status status = create_file(path, options);
            if (status != CREEL_OK && (status != CREEL_EXISTS || options->mode == CREEL_CREATE_ONLY))
                return status;
        }
        creel_mailbox_block_forks(&file->base);
        error = creel_system_open_twice(path, options->mode != CREEL_OPEN_ONLY, &file->mapped_fd,
                                        &file->presence_fd);
        creel_mailbox_allow_forks(&file->base);
        if (error != EAGAIN && (error != ENOENT || options->mode == CREEL_OPEN_ONLY))
            break;
    }
    return status_of_file_error(error);
}

static creel_status map_file(creel_file *file)
{
    creel_file_header header;
    uint64_t size;
    int error = creel_system_read_header(file->mapped_fd, &header, &size);
    if (error != 0)
        return status_of_file_error(error);
    const creel_status status = creel_file_header_check(&header, size);
    if (status != CREEL_OK)
        return status;
    creel_mailbox_block_forks(&file->base);
    file->layout = creel_file_layout_of(&header);
    error = creel_system_map(file->mapped_fd, &file->layout);
    creel_mailbox_allow_forks(&file->base);
    /* Valgrind records every futex call as a plain store to its word, though the kernel only reads it. The
     * three signals are only ever accessed atomically and guard no memory, so this can hide no race. */
    if (error == 0)
        creel_detector_retire((const void *)&file->layout.control->items, 3 * sizeof(creel_file_signal));
    return status_of_file_error(error);
}

/* Returns once this opener has the file to itself, or shares it with a handle that is fully open. Such a
 * handle shows that the file has passed an audit, where a shared lock alone might follow an audit that
 * failed. */
static int enter_file(const creel_file *file, bool *is_alone)
{
    const int fd = file->presence_fd;
    for (;; creel_nap(CREEL_MILLISECOND)) {
        int error = creel_system_lock_byte(fd, OPENERS_BYTE, CREEL_BYTE_EXCLUSIVE);
        *is_alone = error == 0;
        if (error != EAGAIN)
            return error;
        error = creel_system_lock_byte(fd, OPENERS_BYTE, CREEL_BYTE_SHARED);
        if (error == 0 && creel_system_is_locked(fd, CREEL_FILE_FIRST_HANDLE, CREEL_FILE_FIRST_HANDLE))
            return 0;
        if (error == 0)
            error = creel_system_lock_byte(fd, OPENERS_BYTE, CREEL_BYTE_UNLOCKED);
        if (error != 0 && error != EAGAIN)
            return error;
    }
}

static int choose_handle_number(creel_file *file)
{
    uint64_t random;
    creel_random_bytes(&random, sizeof random);
    int error = EAGAIN;
    for (unsigned attempt = 0; attempt < OPEN_ATTEMPTS && error == EAGAIN; attempt++) {
        file->number = CREEL_FILE_FIRST_HANDLE + (random + attempt) % CREEL_FILE_FIRST_HANDLE;
        error = creel_system_lock_byte(file->presence_fd, file->number, CREEL_BYTE_EXCLUSIVE);
    }
    return error;
}

static creel_status become_present(creel_file *file)
{
    bool is_alone;
    int error = enter_file(file, &is_alone);
    if (error == EINVAL) /* a kernel older than Linux 3.15 */
        return CREEL_UNSUPPORTED;
    if (error == 0 && is_alone)
        error = creel_system_fill_holes(file->mapped_fd);
    if (error == 0 && is_alone) {
        const creel_status status = creel_file_audit(&file->layout, CREEL_AUDIT_STRUCTURE);
        if (status != CREEL_OK)
            return status;
    }
    if (error == 0)
        error = choose_handle_number(file);
    if (error == 0)
        error = creel_system_lock_byte(file->presence_fd, OPENERS_BYTE, CREEL_BYTE_SHARED);
    return status_of_file_error(error);
}

static bool file_options_are_valid(const creel_mailbox_options *options)
{
    const unsigned permissions = options->permissions;
    return (unsigned)options->mode <= CREEL_CREATE_ONLY && permissions <= ALL_PERMISSIONS &&
           (permissions == 0 || (permissions & OWNER_READ_WRITE) == OWNER_READ_WRITE);
}

creel_status creel_mailbox_open_sized(creel_mailbox **mailbox, const char *path,
                                      const creel_mailbox_options *options, size_t options_size)
{
    creel_mailbox_options ours;
    if (!mailbox || !path || !creel_sized_read(&ours, sizeof ours, options, options_size) ||
        !file_options_are_valid(&ours))
        return CREEL_INVALID;
    if (!creel_system_has_mailboxes())
        return CREEL_UNSUPPORTED;
    creel_file *file = creel_alloc_aligned(sizeof *file);
    if (!file)
        return CREEL_NO_MEMORY;
    file->mapped_fd = file->presence_fd = -1;
    if (!creel_mailbox_register(&file->base, &file_operations)) {
        creel_free(file);
        return CREEL_NO_MEMORY;
    }

    const creel_cancel_state state = creel_cancel_defer();
    creel_status status = open_descriptors(file, path, &ours);
    if (status == CREEL_OK)
        status = map_file(file);
    if (status == CREEL_OK)
        status = become_present(file);
    const int error = errno;
    if (status == CREEL_OK)
        *mailbox = &file->base;
    else
        destroy_file(&file->base);
    creel_cancel_restore(state);
    errno = error;
    return status;
}
