/* Messages for the mailbox's tests, on any back end. */
#ifndef TESTS_MAILBOX_MESSAGES_H
#define TESTS_MAILBOX_MESSAGES_H

#include "support/require.h"

#include <creel/mailbox.h>

/* For a call that must succeed, but may have to wait for a broker or for a death to be noticed. */
#define SOON creel_ms(60000)

static inline void put_text(creel_mailbox *mailbox, const char *text)
{
    REQUIRE_OK(creel_mailbox_put(mailbox, text, strlen(text), SOON));
}

/* Requires that the next message is `text`. */
static inline creel_receipt get_text(creel_mailbox *mailbox, const char *text)
{
    char buffer[256];
    creel_receipt receipt;
    REQUIRE_OK(creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, SOON));
    REQUIRE_EQ(receipt.size, strlen(text));
    REQUIRE(memcmp(buffer, text, strlen(text)) == 0);
    return receipt;
}

/* Gets `text` and reports it done. Returns its count of deliveries. */
static inline uint64_t finish_text(creel_mailbox *mailbox, const char *text)
{
    const creel_receipt receipt = get_text(mailbox, text);
    REQUIRE_OK(creel_mailbox_done(mailbox, &receipt));
    return receipt.deliveries;
}

/* A get whose message is not wanted. */
static inline creel_status try_get(creel_mailbox *mailbox, creel_timeout timeout)
{
    char buffer[256];
    creel_receipt receipt;
    return creel_mailbox_get(mailbox, buffer, sizeof buffer, &receipt, timeout);
}

static inline creel_mailbox_stats stats_of(creel_mailbox *mailbox)
{
    creel_mailbox_stats stats;
    REQUIRE_OK(creel_mailbox_get_stats(mailbox, &stats));
    return stats;
}

/* Bytes that differ with the seed and with their place, NULs among them. */
static inline unsigned char pattern_byte(uint64_t seed, size_t at)
{
    return (unsigned char)((seed * 40503 + at + 1) * UINT64_C(0x9E3779B97F4A7C15) >> 56);
}

static inline void fill_pattern(unsigned char *bytes, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern_byte(seed, i);
}

static inline bool has_pattern(const unsigned char *bytes, size_t size, uint64_t seed)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != pattern_byte(seed, i))
            return false;
    return true;
}

#endif
