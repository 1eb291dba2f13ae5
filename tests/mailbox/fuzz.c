/* A libFuzzer target. The input is a file, which is opened and then used for as long as that works. */
#include "mailbox/label.h"
#include "mailbox/messages.h"
#include "mailbox/scratch.h"
#include "mailbox/standalone.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool count_resting(const creel_message *message, void *count)
{
    *(uint64_t *)count += message->state == CREEL_RESTING;
    return true;
}

/* A file that opens has been audited or rebuilt, so it must deliver what its stats say. */
static void use(creel_mailbox *mailbox)
{
    static unsigned char buffer[sizeof(file_image)];
    const creel_mailbox_stats stats = stats_of(mailbox);
    uint64_t resting = 0, met = 0;
    const bool is_sound = creel_mailbox_for_each(mailbox, count_resting, &resting) == CREEL_OK;
    for (;; met++) {
        creel_receipt receipt;
        const creel_status status = creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, CREEL_NOWAIT);
        if (status == CREEL_EMPTY || status == CREEL_CLOSED)
            break;
        REQUIRE((status == CREEL_OK || (status == CREEL_DAMAGED && !is_sound)) && receipt.deliveries > 0);
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
    if (resting > 0 || !is_sound)
        return;
    REQUIRE_EQ(met, stats.waiting);
    REQUIRE_STATUS(creel_mailbox_put(mailbox, buffer, (size_t)stats.max_message, CREEL_NOWAIT),
                   stats.sealed ? CREEL_CLOSED : CREEL_OK);
}

/* Otherwise no change to the header, or to a closed file's index, would get past its checksum. */
static void sign(file_image *image)
{
    const creel_file_header *header = (const void *)image->bytes;
    if (image->size < sizeof *header)
        return;
    image_sign(image);
    if (creel_file_header_check(header) != CREEL_OK || header->version == 1 ||
        creel_file_layout_of(header).size != image->size)
        return;
    const creel_file_layout layout = image_layout(image);
    creel_file_record record = creel_record_read(&layout);
    record.index_checksum = creel_record_index_checksum(&layout);
    creel_record_write(&layout, record);
}

static void salvage(const char *path)
{
    const scratch_name saved = scratch_file("saved");
    unlink(saved.path);
    if (creel_mailbox_salvage(path, saved.path, NULL) != CREEL_OK)
        return;
    creel_mailbox *mailbox = open_existing(saved.path);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    use(mailbox);
    creel_mailbox_destroy(mailbox);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static file_image image;
    image.size = creel_min(size, sizeof image.bytes);
    memcpy(image.bytes, data, image.size);
    sign(&image);
    const scratch_name file = scratch_file("fuzzed");
    image_write(&image, file.path);
    /* A salvage takes the header's word for the size of a file that has been cut short. */
    const creel_file_header *header = (const void *)image.bytes;
    if ((header->capacity | header->max_message | header->max_taken) < sizeof image.bytes)
        salvage(file.path);

    creel_mailbox *mailbox = NULL;
    const creel_status status = creel_mailbox_open(&mailbox, file.path, NULL);
    if (status == CREEL_OK)
        use(mailbox);
    else
        REQUIRE(status == CREEL_DAMAGED || status == CREEL_UNSUPPORTED || status == CREEL_TOO_BIG);
    creel_mailbox_destroy(mailbox);
    return 0;
}
