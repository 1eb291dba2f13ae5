/* A libFuzzer target. The input is a file, which is opened and then used for as long as that works. */
#include "mailbox/messages.h"
#include "mailbox/scratch.h"
#include "mailbox/standalone.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file that opens has passed the audit, so it must deliver exactly what its stats say. */
static void use(creel_mailbox *mailbox)
{
    static unsigned char buffer[sizeof(file_image)];
    const creel_mailbox_stats stats = stats_of(mailbox);
    for (uint64_t i = 0; i < stats.waiting; i++) {
        creel_receipt receipt;
        const creel_status status = creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, CREEL_NOWAIT);
        REQUIRE((status == CREEL_OK || status == CREEL_DAMAGED) && receipt.deliveries > 0);
        REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    }
    REQUIRE_STATUS(try_get(mailbox, CREEL_NOWAIT), stats.sealed ? CREEL_CLOSED : CREEL_EMPTY);
    REQUIRE_OK(creel_mailbox_check(mailbox, CREEL_NOWAIT));
    REQUIRE_STATUS(creel_mailbox_put(mailbox, buffer, (size_t)stats.max_message, CREEL_NOWAIT),
                   stats.sealed ? CREEL_CLOSED : CREEL_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static file_image image;
    image.size = creel_min(size, sizeof image.bytes);
    memcpy(image.bytes, data, image.size);
    if (size >= sizeof(creel_file_header)) /* or no change to the header would get past its checksum */
        image_sign(&image);
    const scratch_name file = scratch_file("fuzzed");
    image_write(&image, file.path);

    creel_mailbox *mailbox = NULL;
    const creel_status status = creel_mailbox_open(&mailbox, file.path, NULL);
    if (status == CREEL_OK)
        use(mailbox);
    else
        REQUIRE(status == CREEL_DAMAGED || status == CREEL_UNSUPPORTED);
    creel_mailbox_destroy(mailbox);
    return 0;
}
