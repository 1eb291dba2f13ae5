#include "mailbox/samples.h"

#include "mailbox/file.h"
#include "mailbox/label.h"
#include "mailbox/messages.h"

#include <unistd.h>

size_t sample_size(uint64_t id)
{
    return (size_t)(id * 107 % (SAMPLE_MAX_MESSAGE + 1));
}

void sample_put(creel_mailbox *mailbox, uint64_t id)
{
    unsigned char bytes[SAMPLE_MAX_MESSAGE];
    fill_pattern(bytes, sample_size(id), id);
    REQUIRE_OK(creel_mailbox_put(mailbox, bytes, sample_size(id), CREEL_NOWAIT));
}

static bool is_whole(const unsigned char *bytes, const creel_receipt *receipt)
{
    return receipt->size == sample_size(receipt->id) &&
           has_pattern(bytes, (size_t)receipt->size, receipt->id);
}

creel_receipt sample_get(creel_mailbox *mailbox, uint64_t id)
{
    unsigned char bytes[SAMPLE_MAX_MESSAGE];
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_get(mailbox, bytes, sizeof bytes, &receipt, CREEL_NOWAIT));
    REQUIRE(receipt.id == id && is_whole(bytes, &receipt));
    return receipt;
}

/* Leaves 17 to 20 taken. The ring has wrapped, and dones out of order have shuffled the blocks. */
static creel_mailbox *open_with_four_taken(const char *path, creel_receipt receipts[4])
{
    creel_mailbox *mailbox = open_fresh(path, (creel_mailbox_options){.capacity = 20 * CREEL_FILE_BLOCK,
                                                                      .max_taken = 6,
                                                                      .max_message = SAMPLE_MAX_MESSAGE});
    for (uint64_t first = 1; first <= 17; first += 4) {
        for (uint64_t i = 0; i < 4; i++) {
            sample_put(mailbox, first + i);
            receipts[i] = sample_get(mailbox, first + i);
        }
        for (size_t i = 0; first < 17 && i < 4; i++)
            REQUIRE_OK(creel_mailbox_done(mailbox, &receipts[i * 3 % 4]));
    }
    for (uint64_t id = 21; id <= SAMPLE_LAST_ID; id++)
        sample_put(mailbox, id);
    REQUIRE_OK(creel_mailbox_give_back(mailbox, &receipts[1]));
    return mailbox;
}

creel_mailbox *sample_open_busy(const char *path, creel_receipt *oldest)
{
    creel_receipt receipts[4];
    creel_mailbox *mailbox = open_with_four_taken(path, receipts);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipts[3]));
    *oldest = receipts[0];
    return mailbox;
}

void sample_make(file_image *image, sample_kind kind)
{
    const scratch_name file = scratch_file("sample");
    creel_receipt receipts[4];
    creel_mailbox *mailbox = open_with_four_taken(file.path, receipts);
    const uint64_t number = creel_file_of(mailbox)->number;
    const uint64_t free_before = creel_file_of(mailbox)->layout.control->free;
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipts[3]));
    if (kind == SAMPLE_SEALED)
        REQUIRE_OK(creel_mailbox_seal(mailbox));
    image_read(image, file.path);
    creel_mailbox_destroy(mailbox);
    if (kind == SAMPLE_SEALED)
        image_read(image, file.path);

    const creel_file_layout layout = image_layout(image);
    creel_file_control *control = layout.control;
    if (kind == SAMPLE_MID_PUT) {
        control->putters.lock = number;
        control->put -= creel_file_blocks_for(sample_size(SAMPLE_LAST_ID));
        control->last_id--;
    } else if (kind == SAMPLE_MID_DONE) {
        control->getters.lock = layout.leases[creel_file_ledger_of(&layout)->lease].owner = number;
        control->free = free_before;
    }
}

static bool note_message(const creel_message *message, void *ctx)
{
    uint64_t *met = ctx;
    REQUIRE(message->id < 64 && *met >> message->id == 0);
    REQUIRE(is_whole(message->body.data, &(creel_receipt){.id = message->id, .size = message->body.size}));
    *met |= UINT64_C(1) << message->id;
    return true;
}

uint64_t sample_list(creel_mailbox *mailbox)
{
    uint64_t met = 0;
    const creel_status status = creel_mailbox_for_each(mailbox, note_message, &met);
    REQUIRE(status == CREEL_OK || status == CREEL_DAMAGED);
    return met;
}

static bool is_unchanged(const file_image *damaged, const file_image *sound, size_t start, size_t size)
{
    return start + size <= damaged->size && memcmp(damaged->bytes + start, sound->bytes + start, size) == 0;
}

/* Returns a bit for each message whose blocks are as they were. Format 1 promises nothing about those. */
static uint64_t untouched_messages(const file_image *damaged, file_image *sound)
{
    const creel_file_layout layout = image_layout(sound);
    uint64_t untouched = 0;
    for (uint32_t first = 0; layout.header.version != 1 && first < layout.block_count; first++) {
        creel_file_head head;
        if (!creel_block_read_head(&layout, first, &head))
            continue;
        uint32_t left = creel_file_blocks_for(head.size);
        for (uint32_t block = first;
             left > 0 &&
             is_unchanged(damaged, sound,
                          (size_t)((unsigned char *)creel_file_block_at(&layout, block) - layout.bytes),
                          sizeof(creel_file_block));
             block = creel_block_after(&layout, block, &head))
            left--;
        untouched |= (uint64_t)(left == 0) << head.id;
    }
    return untouched;
}

static bool is_some_sample(const unsigned char *bytes, uint64_t size)
{
    for (uint64_t id = 1; id <= SAMPLE_LAST_ID; id++)
        if (is_whole(bytes, &(creel_receipt){.id = id, .size = size}))
            return true;
    return false;
}

/* No checksum of format 1 covers an id, so a salvage can vouch only for the body. */
static bool count_whole_body(const creel_message *message, void *count)
{
    REQUIRE(is_some_sample(message->body.data, message->body.size));
    ++*(uint64_t *)count;
    return true;
}

static void judge_salvage(const char *path, const file_image *damaged, file_image *sound)
{
    const scratch_name saved = scratch_file("saved");
    unlink(saved.path);
    creel_salvage_report report;
    const creel_status status = creel_mailbox_salvage(path, saved.path, &report);
    const uint64_t untouched = untouched_messages(damaged, sound);
    if (status != CREEL_OK) {
        const size_t last_label = sound->size - sizeof(creel_file_label);
        REQUIRE(status == CREEL_DAMAGED && access(saved.path, F_OK) != 0);
        REQUIRE(untouched == 0 || (!is_unchanged(damaged, sound, 0, sizeof(creel_file_header)) &&
                                   !is_unchanged(damaged, sound, last_label, sizeof(creel_file_label))));
        return;
    }
    creel_mailbox *mailbox = open_existing(saved.path);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    uint64_t count = 0;
    REQUIRE_OK(creel_mailbox_for_each(mailbox, count_whole_body, &count));
    REQUIRE_EQ(report.saved, count);
    REQUIRE(untouched == 0 || (sample_list(mailbox) & untouched) == untouched);
    creel_mailbox_destroy(mailbox);
}

/* Returns a bit for each message that it met, damaged or not. */
static uint64_t drain(creel_mailbox *mailbox)
{
    for (uint64_t met = 0;;) {
        unsigned char bytes[SAMPLE_MAX_MESSAGE];
        creel_receipt receipt;
        const creel_status status = creel_mailbox_get(mailbox, bytes, sizeof bytes, &receipt, CREEL_NOWAIT);
        if (status == CREEL_EMPTY || status == CREEL_CLOSED)
            return met;
        REQUIRE(status == CREEL_OK ? is_whole(bytes, &receipt) : status == CREEL_DAMAGED);
        REQUIRE(receipt.deliveries > 0 && receipt.id < 64 && !(met >> receipt.id & 1));
        met |= UINT64_C(1) << receipt.id;
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
}

sample_outcome sample_judge(const file_image *damaged, file_image *sound)
{
    const scratch_name file = scratch_file("damaged");
    image_write(damaged, file.path);
    judge_salvage(file.path, damaged, sound);
    creel_mailbox *mailbox;
    const creel_status status = creel_mailbox_open(&mailbox, file.path, NULL);
    if (status != CREEL_OK) {
        file_image after;
        image_read(&after, file.path);
        REQUIRE(status == CREEL_DAMAGED && image_equals(damaged, &after));
        return OUTCOME_REFUSED;
    }
    const bool is_sound = creel_mailbox_check(mailbox, CREEL_NOWAIT) == CREEL_OK;
    const uint64_t whole = sample_list(mailbox), met = whole | drain(mailbox);
    const uint64_t untouched = untouched_messages(damaged, sound);
    REQUIRE((whole & untouched) == untouched && (met & ~SAMPLE_UNFINISHED) == 0 &&
            (met == whole || !is_sound));

    /* In format 1, damage can make a put that never returned look as if it never committed. */
    const creel_file_layout layout = image_layout(sound);
    if (layout.header.version == 1)
        REQUIRE((met | UINT64_C(1) << SAMPLE_LAST_ID) == SAMPLE_UNFINISHED &&
                stats_of(mailbox).put == 22 + (met >> SAMPLE_LAST_ID));
    else if (creel_record_read(&layout).is_clean)
        REQUIRE_EQ(met, SAMPLE_UNFINISHED);

    /* What is left must go on working. */
    for (int i = 0; i < 4 && !stats_of(mailbox).sealed && stats_of(mailbox).waiting == 0; i++) {
        put_text(mailbox, "more");
        finish_text(mailbox, "more");
    }
    creel_mailbox_destroy(mailbox);
    if (!is_sound)
        return OUTCOME_REPORTED;
    return met == SAMPLE_UNFINISHED ? OUTCOME_HARMLESS : OUTCOME_AS_TORN;
}

void sample_exercise_open(const file_image *sound, size_t offset, unsigned char flip)
{
    const scratch_name file = scratch_file("damaged");
    image_write(sound, file.path);
    creel_mailbox *mailbox = open_existing(file.path);
    const creel_receipt held = sample_get(mailbox, 18);
    creel_file_of(mailbox)->layout.bytes[offset] ^= flip;

    creel_mailbox_give_back(mailbox, &held);
    unsigned char bytes[SAMPLE_MAX_MESSAGE], seen[SAMPLE_MAX_MESSAGE];
    fill_pattern(bytes, sizeof bytes, 0);
    for (int i = 0; i < 10; i++) {
        creel_receipt receipt;
        if (creel_mailbox_get(mailbox, seen, sizeof seen, &receipt, CREEL_NOWAIT) == CREEL_OK)
            REQUIRE(is_some_sample(seen, receipt.size) ||
                    (receipt.size == sizeof bytes && has_pattern(seen, sizeof seen, 0)));
        creel_mailbox_done(mailbox, &receipt);
        creel_mailbox_put(mailbox, bytes, sizeof bytes, CREEL_NOWAIT);
    }
    creel_mailbox_get_stats(mailbox, &(creel_mailbox_stats){0});
    creel_mailbox_check(mailbox, CREEL_NOWAIT);
    creel_mailbox_seal(mailbox);
    creel_mailbox_destroy(mailbox);
}

static size_t draw(uint64_t *state, size_t bound)
{
    *state = (*state ^ *state >> 31) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return (size_t)(*state >> 32) % bound;
}

/* Half of the damage is to the labels and the index. */
static size_t draw_offset(uint64_t *state, const creel_file_layout *layout)
{
    return draw(state, (size_t)(draw(state, 2) ? layout->blocks_at : layout->size));
}

void sample_damage(file_image *image, uint64_t seed)
{
    const creel_file_layout layout = image_layout(image);
    uint64_t state = seed * UINT64_C(0xD1342543DE82EF95);
    for (size_t edits = 1 + draw(&state, 3); edits > 0; edits--) {
        const size_t at = draw_offset(&state, &layout);
        const size_t length = creel_min(1 + draw(&state, 200), image->size - at);
        switch (draw(&state, 6)) {
        case 0:
            image->bytes[at] ^= (unsigned char)(1 << draw(&state, 8));
            break;
        case 1:
            image->bytes[at] = (unsigned char)draw(&state, 256);
            break;
        case 2:
            image->bytes[at / 4 * 4] += (unsigned char)(draw(&state, 7) - 3);
            break;
        case 3:
            memmove(&image->bytes[at / 8 * 8], &image->bytes[draw_offset(&state, &layout) / 8 * 8], 8);
            break;
        case 4:
            memset(&image->bytes[at], draw(&state, 2) ? 0 : 0xFF, length);
            break;
        default:
            fill_pattern(&image->bytes[at], length, state);
        }
    }
    if (draw(&state, 100) == 0)
        image->size = draw(&state, image->size);
}
