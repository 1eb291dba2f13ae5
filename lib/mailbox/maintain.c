/* The calls on a mailbox file that take its name and not a handle: resize and salvage. */
#include "base/cancel.h"
#include "base/sized.h"
#include "mailbox/file.h"
#include "mailbox/image.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

/* Opens a file and closes it, which leaves it and its name on disk, and clean. */
static creel_status open_and_close(const char *path, const creel_mailbox_options *sizes)
{
    creel_file *file;
    creel_status status = creel_file_open(&file, path, &(creel_mailbox_options){.mode = CREEL_OPEN_ONLY});
    if (status == CREEL_OK)
        status = creel_file_start(file, sizes);
    creel_file_close(file);
    return status;
}

creel_status creel_mailbox_resize_sized(const char *path, const creel_mailbox_options *options,
                                        size_t options_size)
{
    creel_mailbox_options sizes;
    if (!path || !creel_sized_read(&sizes, sizeof sizes, options, options_size))
        return CREEL_INVALID;
    const creel_cancel_state state = creel_cancel_defer();
    const creel_status status = open_and_close(path, &sizes);
    creel_cancel_restore(state);
    return status;
}

struct salvage {
    const creel_file *from;
    creel_survey survey;
    creel_salvage_report report;
};

static creel_status write_salvaged_image(int fd, void *ctx)
{
    struct salvage *salvage = ctx;
    creel_file_header header;
    creel_status status = creel_image_header(&header, &salvage->survey, &(creel_mailbox_options){0});
    if (status == CREEL_OK)
        status = creel_os_status(creel_path_copy_access(salvage->from->mapped_fd, fd));
    return status == CREEL_OK ? creel_image_write(fd, 0, &header, &salvage->survey, &salvage->report.saved)
                              : status;
}

static creel_status salvage_to(struct salvage *salvage, const char *to)
{
    const creel_file_layout *layout = &salvage->from->layout;
    creel_survey *survey = &salvage->survey;
    creel_status status = creel_survey_take(survey, layout, creel_file_has_writers(salvage->from));
    if (status != CREEL_OK)
        return status;
    creel_file_record *record = &survey->record;
    salvage->report.lost = survey->lost;
    salvage->report.damaged_blocks = survey->damaged_blocks + record->unexplained + layout->is_cut_short;
    record->unexplained = 0;
    /* With no record, the latest ids may be among those that were lost. */
    if (record->serial == 0 && (layout->header.version != 1 || creel_survey_found_damage(survey)))
        record->last_id = record->id_limit += CREEL_FILE_ID_RESERVE;

    creel_path path = {0};
    status = creel_path_resolve(&path, to);
    if (status == CREEL_OK)
        status = creel_path_create(&path, 0600, write_salvaged_image, salvage);
    creel_path_free(&path);
    return status == CREEL_OK ? open_and_close(to, NULL) : status;
}

creel_status creel_mailbox_salvage_sized(const char *from, const char *to, creel_salvage_report *report,
                                         size_t report_size)
{
    if (!from || !to)
        return CREEL_INVALID;
    const creel_cancel_state state = creel_cancel_defer();
    creel_file *file;
    creel_status status = creel_file_open(&file, from, &(creel_mailbox_options){.mode = CREEL_READ_ONLY});
    if (status == CREEL_OK)
        status = creel_file_enter_to_read(file, true);
    struct salvage salvage = {.from = file};
    if (status == CREEL_OK)
        status = salvage_to(&salvage, to);
    if (status == CREEL_OK && report)
        creel_sized_write(report, report_size, &salvage.report, sizeof salvage.report);
    creel_survey_free(&salvage.survey);
    creel_file_close(file);
    creel_cancel_restore(state);
    return status;
}

#endif
