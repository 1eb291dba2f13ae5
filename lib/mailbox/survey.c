#include "mailbox/survey.h"

#include "base/memory.h"
#include "mailbox/blocks.h"
#include "mailbox/checksum.h"
#include "mailbox/label.h"
#include "mailbox/os.h"
#include "store/sort.h"

#if CREEL_HAS_MAILBOX_FILES

typedef enum message_health { MESSAGE_INTACT, MESSAGE_GONE, MESSAGE_TORN, MESSAGE_CORRUPT } message_health;

static bool is_format_1(const creel_survey *survey)
{
    return survey->layout->header.version == 1;
}

static bool survey_head(const creel_survey *survey, uint32_t block, creel_file_head *head)
{
    return (is_format_1(survey) ? creel_format1_read_head : creel_block_read_head)(survey->layout, block,
                                                                                   head);
}

static bool survey_lease(const creel_survey *survey, uint32_t index, creel_file_lease *lease)
{
    if (is_format_1(survey))
        creel_format1_read_lease(&survey->old, index, lease);
    else
        memcpy(lease, &survey->layout->leases[index], sizeof *lease);
    return creel_file_mark_read(&lease->owner) != CREEL_LEASE_VACANT && lease->deliveries < INT64_MAX;
}

/* `body` has room for the message. A writer may end it and reuse its blocks at any moment. */
static message_health survey_body(const creel_survey *survey, uint32_t block, const creel_file_head *head)
{
    const bool is_linked = (is_format_1(survey) ? creel_format1_read_body : creel_blocks_read)(
        survey->layout, block, head, survey->body);
    if (is_linked && creel_xxh64(survey->body, (size_t)head->size) == head->checksum)
        return MESSAGE_INTACT;
    creel_file_fence_reads();
    creel_file_head again;
    if (!survey_head(survey, block, &again) || again.id != head->id)
        return MESSAGE_GONE;
    return is_linked ? MESSAGE_CORRUPT : MESSAGE_TORN;
}

void creel_survey_lease(const creel_survey *survey, const creel_survey_entry *entry, creel_file_lease *lease)
{
    if (entry->lease == CREEL_NO_LEASE || !survey_lease(survey, entry->lease, lease) ||
        lease->id != entry->id)
        memset(lease, 0, sizeof *lease);
}

bool creel_survey_read(const creel_survey *survey, const creel_survey_entry *entry, creel_file_head *head)
{
    return survey_head(survey, entry->first_block, head) && head->id == entry->id &&
           head->size <= survey->body_room && survey_body(survey, entry->first_block, head) == MESSAGE_INTACT;
}

static bool survey_grow(void **block, size_t *room, size_t wanted, size_t size)
{
    if (*block && wanted <= *room)
        return true;
    const size_t count = wanted > 2 * *room ? wanted : 2 * *room;
    void *grown = creel_array_fits(count + 1, size) ? creel_realloc(*block, (count + 1) * size) : NULL;
    if (grown) {
        *block = grown;
        *room = count;
    }
    return grown;
}

/* Adds the message if it is intact. False means no memory. */
static bool survey_add(creel_survey *survey, uint32_t block, const creel_file_head *head,
                       message_health *health)
{
    void *body = survey->body, *entries = survey->entries;
    const bool has_room = survey_grow(&body, &survey->body_room, (size_t)head->size, 1) &&
                          survey_grow(&entries, &survey->room, survey->count + 1, sizeof *survey->entries);
    survey->body = body;
    survey->entries = entries;
    *health = has_room ? survey_body(survey, block, head) : MESSAGE_GONE;
    if (*health == MESSAGE_INTACT)
        survey->entries[survey->count++] = (creel_survey_entry){head->id, block, CREEL_NO_LEASE};
    return has_room;
}

/* After a cut, a message with a broken chain is a put that had not returned, or a done message whose blocks
 * were reused. No cut explains a whole chain with the wrong bytes. */
static bool survey_blocks(creel_survey *survey, bool may_be_torn)
{
    const creel_file_layout *layout = survey->layout;
    for (uint32_t block = 0; block < layout->block_count; block++) {
        const uint64_t tag = creel_file_mark_read(&creel_file_block_at(layout, block)->tag);
        const creel_block_kind kind = creel_block_kind_of(layout, block);
        survey->damaged_blocks += kind == CREEL_BLOCK_DAMAGED;
        if (kind != CREEL_BLOCK_FIRST)
            continue;
        creel_file_head head;
        message_health health = MESSAGE_GONE;
        if (creel_block_read_head(layout, block, &head)) {
            if (!survey_add(survey, block, &head, &health))
                return false;
        } else {
            creel_file_fence_reads();
            if (tag == creel_file_mark_read(&creel_file_block_at(layout, block)->tag))
                health = MESSAGE_CORRUPT;
        }
        survey->lost += health == MESSAGE_CORRUPT || (health == MESSAGE_TORN && !may_be_torn);
    }
    return true;
}

static bool add_format_1_message(uint32_t block, const creel_file_head *head, void *survey)
{
    message_health health;
    return survey_add(survey, block, head, &health);
}

static int compare_entry_ids(const void *a, const void *b, void *unused)
{
    (void)unused;
    const uint64_t first = ((const creel_survey_entry *)a)->id, second = ((const creel_survey_entry *)b)->id;
    return (first > second) - (first < second);
}

/* Sorts the entries, keeps one for each id, and adds up their sizes. */
static bool survey_sort(creel_survey *survey)
{
    void *spare = creel_alloc((survey->count + 1) * sizeof *survey->entries);
    if (!spare)
        return false;
    creel_sort(survey->entries, spare, survey->count, sizeof *survey->entries, compare_entry_ids, NULL);
    creel_free(spare);

    size_t kept = 0;
    for (size_t i = 0; i < survey->count; i++) {
        const creel_survey_entry entry = survey->entries[i];
        creel_file_head head;
        if (entry.id <= (kept > 0 ? survey->entries[kept - 1].id : 0) || entry.id > INT64_MAX / 2 ||
            !survey_head(survey, entry.first_block, &head))
            continue;
        survey->entries[kept++] = entry;
        survey->blocks_used += creel_file_blocks_for(head.size);
        survey->largest = head.size > survey->largest ? head.size : survey->largest;
    }
    survey->count = kept;
    return true;
}

creel_survey_entry *creel_survey_find(const creel_survey *survey, uint64_t id)
{
    size_t low = 0;
    for (size_t high = survey->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (survey->entries[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < survey->count && survey->entries[low].id == id ? &survey->entries[low] : NULL;
}

/* After a cut the leases may be of any age, so one counts only if it names a message that is there. */
static void survey_leases(const creel_survey *survey)
{
    for (uint32_t i = 0; i < survey->layout->lease_count; i++) {
        creel_file_lease lease;
        creel_survey_entry *entry =
            survey_lease(survey, i, &lease) ? creel_survey_find(survey, lease.id) : NULL;
        if (entry && entry->first_block == lease.first_block && entry->lease == CREEL_NO_LEASE)
            entry->lease = i;
    }
}

/* The index has the last id exactly after a kill, and an earlier one after a cut. Ids up to the record's
 * limit may have been seen by consumers and never reached the disk, so they are all skipped. */
static void survey_totals(creel_survey *survey)
{
    creel_file_record *record = &survey->record;
    uint64_t last_id = is_format_1(survey) ? 0 : creel_file_mark_read(&survey->layout->control->last_id);
    if (last_id < record->last_id || last_id > record->id_limit)
        last_id = record->last_id;
    if (survey->count > 0 && survey->entries[survey->count - 1].id > last_id)
        last_id = survey->entries[survey->count - 1].id;
    record->put += last_id - record->last_id;
    if (record->put < survey->count)
        record->put = survey->count;
    record->last_id = record->id_limit = last_id > record->id_limit ? last_id : record->id_limit;
}

creel_status creel_survey_take(creel_survey *survey, const creel_file_layout *layout, bool is_live)
{
    *survey = (creel_survey){.layout = layout};
    creel_file_record *record = &survey->record;
    creel_os_read_ahead(layout, layout->size);
    bool has_memory;
    if (is_format_1(survey)) {
        has_memory = creel_format1_walk(&survey->old, layout, record, add_format_1_message, survey);
    } else {
        *record = creel_record_read(layout);
        has_memory = survey_blocks(survey, !record->is_clean && !is_live);
    }
    if (!has_memory || !survey_sort(survey))
        return CREEL_NO_MEMORY;
    survey_leases(survey);

    /* A file that was at rest throughout says how many messages it should have. */
    const bool was_at_rest = is_format_1(survey)
                                 ? !is_live && !creel_format1_has_changed(&survey->old)
                                 : record->is_clean && creel_record_read(layout).serial == record->serial;
    if (was_at_rest && record->unfinished > survey->count + survey->lost)
        survey->lost = record->unfinished - survey->count;
    if (is_format_1(survey) && was_at_rest && !survey->old.is_sound)
        survey->damaged_blocks++;
    survey_totals(survey);
    return CREEL_OK;
}

void creel_survey_free(creel_survey *survey)
{
    creel_format1_free(&survey->old);
    creel_free(survey->entries);
    creel_free(survey->body);
}

#endif
