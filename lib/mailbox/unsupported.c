/* The calls that name a mailbox file, on a system that cannot have one. */
#include "base/system.h"

#include <creel/mailbox.h>
#include <errno.h>

#if !CREEL_HAS_MAILBOX_FILES

static creel_status refuse_mailbox_file(bool is_valid)
{
    errno = ENOSYS;
    return is_valid ? CREEL_UNSUPPORTED : CREEL_INVALID;
}

creel_status creel_mailbox_open_sized(creel_mailbox **mailbox, const char *path,
                                      const creel_mailbox_options *options, size_t options_size)
{
    (void)options, (void)options_size;
    return refuse_mailbox_file(mailbox && path);
}

creel_status creel_mailbox_resize_sized(const char *path, const creel_mailbox_options *options,
                                        size_t options_size)
{
    (void)options, (void)options_size;
    return refuse_mailbox_file(path);
}

creel_status creel_mailbox_salvage_sized(const char *from, const char *to, creel_salvage_report *report,
                                         size_t report_size)
{
    (void)report, (void)report_size;
    return refuse_mailbox_file(from && to);
}

#endif
