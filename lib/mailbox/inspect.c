/* The calls that look at the whole file: stats, for_each and check.
 *
 * They can all work through a view, which is a mapping that is only read, with no lock. So they need no write
 * access, and no stopped process holds them up. A handle that can write also uses the locks where it can. */
#include "base/cancel.h"
#include "mailbox/file.h"
#include "mailbox/index.h"
#include "mailbox/label.h"
#include "mailbox/os.h"

#if CREEL_HAS_MAILBOX_FILES

typedef struct file_view {
    const creel_file *file;
    creel_file_layout layout;
    bool is_live; /* some handle that can write has the file open */
    creel_file_probes probes;
} file_view;

/* Runs `look` on a view. A handle that can write maps one for the call, so that its threads share no memory
 * with these unlocked reads. */
static creel_status with_view(const creel_file *file, creel_status (*look)(file_view *view, void *ctx),
                              void *ctx)
{
    const bool is_writer = file->number != 0;
    file_view view = {
        .file = file, .layout = file->layout, .is_live = is_writer || creel_file_has_writers(file)};
    if (!is_writer)
        return look(&view, ctx);
    creel_status status = creel_os_status(creel_os_map(file->mapped_fd, false, &view.layout));
    if (status == CREEL_OK) {
        status = look(&view, ctx);
        creel_os_unmap(&view.layout);
    }
    return status;
}

static bool is_held(file_view *view, uint64_t owner)
{
    return view->is_live && owner > CREEL_LEASE_RETURNED &&
           creel_file_holder_is_alive(view->file, &view->probes, owner);
}

/* Audits a file that is marked clean, unless an opener has started to change it meanwhile. */
static creel_status audit_if_clean(const creel_file_layout *layout, const creel_file_record *record)
{
    const creel_status status = record->is_clean ? creel_file_audit(layout, record) : CREEL_OK;
    creel_file_fence_reads();
    return status == CREEL_DAMAGED && creel_record_read(layout).serial != record->serial ? CREEL_OK : status;
}

/* Without the locks, it reads again until no getter has committed in between. Returns the lease bound. */
static uint32_t count_from_index(const creel_file_layout *layout, creel_mailbox_stats *stats)
{
    creel_file_control *control = layout->control;
    for (;;) {
        const uint64_t version = creel_file_mark_read(&control->version);
        creel_file_fence_reads();
        const creel_file_ledger ledger = control->ledgers[version & 1];
        stats->sealed = creel_file_word_read(&control->sealed) != 0;
        const uint64_t put = creel_file_word_read(&control->put);
        stats->put = creel_file_mark_read(&control->last_id) - control->skipped_ids;
        creel_file_fence_reads();
        if (creel_file_mark_read(&control->version) != version)
            continue;
        stats->done = ledger.done;
        stats->taken = ledger.delivered - ledger.done - ledger.returned;
        stats->used = (layout->block_count - (ledger.free - put)) * CREEL_FILE_BLOCK;
        return ledger.lease_bound;
    }
}

static creel_status count_from_survey(file_view *view, creel_mailbox_stats *stats)
{
    creel_survey survey;
    creel_status status = creel_survey_take(&survey, &view->layout, view->is_live);
    if (status == CREEL_OK && view->layout.header.version == 1 && creel_survey_found_damage(&survey))
        status = creel_file_damaged();
    stats->put = survey.record.put;
    stats->done = survey.record.put - survey.count;
    stats->used = survey.blocks_used * CREEL_FILE_BLOCK;
    stats->damaged = survey.lost + survey.damaged_blocks;
    stats->sealed = survey.record.is_sealed;
    for (size_t i = 0; status == CREEL_OK && i < survey.count; i++) {
        creel_file_lease lease;
        creel_survey_lease(&survey, &survey.entries[i], &lease);
        stats->taken += is_held(view, lease.owner);
    }
    creel_survey_free(&survey);
    return status;
}

static creel_status count_in_view(file_view *view, void *ctx)
{
    const creel_file_layout *layout = &view->layout;
    creel_mailbox_stats *stats = ctx;
    if (layout->header.version == 1)
        return count_from_survey(view, stats);
    const creel_file_record record = creel_record_read(layout);
    if (record.serial == 0)
        return creel_file_damaged();
    if (!record.is_clean && !view->is_live)
        return count_from_survey(view, stats);

    const size_t bound = creel_min(count_from_index(layout, stats), layout->lease_count);
    for (size_t i = 0; i < bound && stats->taken > 0; i++) {
        const uint64_t owner = creel_file_mark_read(&layout->leases[i].owner);
        stats->taken -= owner > CREEL_LEASE_RETURNED && !is_held(view, owner);
    }
    return audit_if_clean(layout, &record);
}

/* Runs `look` with both locks held. */
static creel_status with_both_locks(const creel_file *file, creel_timeout timeout,
                                    creel_status (*look)(const creel_file_layout *layout, void *ctx),
                                    void *ctx)
{
    creel_status status = creel_file_lock_both(file, &(creel_file_wait){.timeout = timeout});
    if (status != CREEL_OK)
        return status;
    creel_file_deferred deferred = {0};
    creel_file_repair_puts_locked(file);
    creel_file_repair_gets_locked(file, &deferred);
    status = look(&file->layout, ctx);
    creel_file_lock_clear(&file->layout.control->putters.lock);
    creel_file_unlock_getters(file, &deferred);
    return status;
}

static creel_status count_locked(const creel_file_layout *layout, void *stats)
{
    count_from_index(layout, stats);
    return CREEL_OK;
}

static creel_status sweep_and_count(creel_file *file, creel_mailbox_stats *stats)
{
    creel_file_wait wait = {.timeout = CREEL_NOWAIT};
    creel_file_deferred deferred = {0};
    creel_status status = creel_file_lock_getters(file, &wait, &deferred);
    if (status != CREEL_OK)
        return status;
    const uint32_t lease_bound = creel_file_ledger_of(&file->layout)->lease_bound;
    creel_file_unlock_getters(file, &deferred);
    status = creel_file_sweep(file, lease_bound, &wait);
    return status == CREEL_OK ? with_both_locks(file, CREEL_NOWAIT, count_locked, stats) : status;
}

creel_status creel_file_get_stats(creel_mailbox *mailbox, creel_mailbox_stats *stats, size_t stats_size)
{
    (void)stats_size;
    creel_file *file = creel_file_of(mailbox);
    creel_status status = file->number != 0 ? sweep_and_count(file, stats) : CREEL_TIMEOUT;
    if (status == CREEL_TIMEOUT)
        status = with_view(file, count_in_view, stats);
    stats->waiting = stats->put - stats->done - stats->taken;
    if (file->layout.header.version != 1)
        stats->damaged += creel_record_read(&file->layout).unexplained;
    stats->capacity = file->layout.header.capacity;
    stats->max_message = file->layout.header.max_message;
    stats->max_taken = file->layout.header.max_taken;
    return status;
}

struct visitor {
    bool (*visit)(const creel_message *message, void *ctx);
    void *ctx;
};

static creel_message_state state_of_lease(file_view *view, const creel_file_lease *lease)
{
    if (is_held(view, lease->owner))
        return CREEL_TAKEN;
    const bool is_resting = creel_file_mark_read(&lease->owner) == CREEL_LEASE_RETURNED && lease->rest > 0 &&
                            lease->wall_due > creel_os_wall_clock();
    return is_resting ? CREEL_RESTING : CREEL_WAITING;
}

static creel_status visit_in_view(file_view *view, void *ctx)
{
    const struct visitor *visitor = ctx;
    creel_survey survey;
    const creel_status status = creel_survey_take(&survey, &view->layout, view->is_live);
    const creel_cancel_state state = creel_cancel_defer();
    for (size_t i = 0; status == CREEL_OK && i < survey.count; i++) {
        creel_file_head head;
        creel_file_lease lease;
        if (!creel_survey_read(&survey, &survey.entries[i], &head))
            continue;
        creel_survey_lease(&survey, &survey.entries[i], &lease);
        survey.body[head.size] = '\0';
        creel_message message = {.body = {survey.body, (size_t)head.size},
                                 .id = head.id,
                                 .deliveries = lease.deliveries,
                                 .state = state_of_lease(view, &lease)};
        message.holder = message.state == CREEL_TAKEN ? lease.holder : 0;
        if (!visitor->visit(&message, visitor->ctx))
            break;
    }
    creel_cancel_restore(state);
    const bool is_damaged = creel_survey_found_damage(&survey);
    creel_survey_free(&survey);
    return status == CREEL_OK && is_damaged ? creel_file_damaged() : status;
}

creel_status creel_file_for_each(creel_mailbox *mailbox,
                                 bool (*visit)(const creel_message *message, void *ctx), void *ctx)
{
    return with_view(creel_file_of(mailbox), visit_in_view, &(struct visitor){visit, ctx});
}

static creel_status check_in_view(file_view *view, void *unused)
{
    (void)unused;
    const creel_file_layout *layout = &view->layout;
    const bool has_labels = layout->header.version != 1;
    const creel_file_record record = has_labels ? creel_record_read(layout) : (creel_file_record){0};
    creel_survey survey;
    const creel_status status = creel_survey_take(&survey, layout, view->is_live);
    const bool is_damaged = creel_survey_found_damage(&survey) || record.unexplained > 0 ||
                            (has_labels && !creel_labels_are_sound(layout));
    creel_survey_free(&survey);
    if (status != CREEL_OK)
        return status;
    return is_damaged ? creel_file_damaged() : audit_if_clean(layout, &record);
}

static creel_status audit_locked(const creel_file_layout *layout, void *unused)
{
    (void)unused;
    const creel_file_record record = creel_record_read(layout);
    return creel_file_audit(layout, &record);
}

creel_status creel_file_check(creel_mailbox *mailbox, creel_timeout timeout)
{
    const creel_file *file = creel_file_of(mailbox);
    const creel_status status =
        file->number != 0 ? with_both_locks(file, timeout, audit_locked, NULL) : CREEL_OK;
    return status == CREEL_OK ? with_view(file, check_in_view, NULL) : status;
}

#endif
