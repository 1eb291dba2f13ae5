/* The allocation sweep of a handle's whole life. Each request for memory, a thread or a descriptor fails in
 * turn, in whichever thread makes it. Under AddressSanitizer, a leak fails the test too. */
#include "amqp/fixture.h"
#include "amqp/rabbit.h"

#include <errno.h>
#include <stdatomic.h>

/* The request that finds this at 1 fails. */
static atomic_long countdown;

static bool is_refused(int error)
{
    if (atomic_fetch_sub_explicit(&countdown, 1, memory_order_relaxed) != 1)
        return false;
    errno = error;
    return true;
}

/* Defines what the linker's --wrap calls instead of `name`. */
#define FALLIBLE(type, name, parameters, arguments, error, failure)                                          \
    type real_##name parameters __asm__("__real_" #name);                                                    \
    type fallible_##name parameters __asm__("__wrap_" #name);                                                \
    type fallible_##name parameters                                                                          \
    {                                                                                                        \
        return is_refused(error) ? (failure) : real_##name arguments;                                        \
    }

typedef void *pointer;
FALLIBLE(pointer, malloc, (size_t size), (size), ENOMEM, NULL)
FALLIBLE(pointer, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
FALLIBLE(pointer, realloc, (pointer block, size_t size), (block, size), ENOMEM, NULL)
FALLIBLE(int, pipe2, (pointer fds, int flags), (fds, flags), EMFILE, -1)
FALLIBLE(int, socket, (int domain, int type, int protocol), (domain, type, protocol), EMFILE, -1)
FALLIBLE(int, pthread_create, (pointer thread, pointer attributes, pointer (*run)(pointer), pointer ctx),
         (thread, attributes, run, ctx), EAGAIN, EAGAIN)
FALLIBLE(amqp_connection_state_t, amqp_new_connection, (void), (), ENOMEM, NULL)
FALLIBLE(int, amqp_tune_connection, (pointer state, int channels, int frame, int heartbeat),
         (state, channels, frame, heartbeat), ENOMEM, AMQP_STATUS_NO_MEMORY)

/* A call that fails leaves the handle working, and a message that is confirmed arrives. */
static void use_handle(creel_mailbox *mailbox, uint64_t round)
{
    enum { SIZE = 100000 }; /* more than the output buffer has at first */
    static unsigned char bytes[SIZE];
    creel_status status;
    fill_pattern(bytes, SIZE, round);
    while ((status = creel_mailbox_put(mailbox, bytes, SIZE, SOON)) != CREEL_OK) {
        REQUIRE_STATUS(status, CREEL_NO_MEMORY);
        nap();
    }
    for (bool has_arrived = false; !has_arrived;) {
        creel_receipt receipt;
        while ((status = creel_mailbox_get(mailbox, bytes, SIZE, &receipt, SOON)) != CREEL_OK) {
            REQUIRE_STATUS(status, CREEL_NO_MEMORY);
            nap();
        }
        has_arrived = has_pattern(bytes, SIZE, round);
        creel_mailbox_done(mailbox, &receipt);
    }
}

TEST(sweep_a_handles_life)
{
    const creel_amqp_options options = {.must_exist = true, .report = record_report};
    const char *url = text_of("amqp://guest:guest@localhost:%s", broker_setting("BROKER_PORT"));
    creel_mailbox_destroy(open_queue((creel_amqp_options){0}));
    const size_t descriptors = count_descriptors();
    size_t failed_opens = 0;
    for (long round = 1;; round++) {
        atomic_exchange(&countdown, round);
        creel_mailbox *mailbox = NULL;
        const creel_status status = creel_amqp_open(&mailbox, url, test_queue(), &options, SOON);
        if (status == CREEL_OK)
            use_handle(mailbox, (uint64_t)round);
        else
            REQUIRE(status == CREEL_NO_MEMORY ||
                    (status == CREEL_SYSTEM && (errno == EMFILE || errno == EAGAIN)));
        failed_opens += status != CREEL_OK;
        creel_mailbox_destroy(mailbox);
        const bool none_failed = atomic_exchange(&countdown, 0) > 0;
        /* A look-up that was under way finishes alone, and then closes its descriptor. */
        while (count_descriptors() != descriptors)
            nap();
        if (none_failed) {
            REQUIRE_OK(status);
            REQUIRE(failed_opens >= 10 && (size_t)round > failed_opens + 10);
            return;
        }
    }
}
