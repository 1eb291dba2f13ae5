#include <creel/common.h>

const char *creel_strerror(creel_status status)
{
    static const char *const messages[] = {
        [CREEL_OK] = "success",
        [CREEL_EMPTY] = "nothing to take",
        [CREEL_FULL] = "no room",
        [CREEL_TIMEOUT] = "timed out",
        [CREEL_CLOSED] = "closed",
        [CREEL_NOT_FOUND] = "not found",
        [CREEL_EXISTS] = "already exists",
        [CREEL_RANGE] = "out of range",
        [CREEL_TOO_BIG] = "too big",
        [CREEL_NO_MEMORY] = "out of memory",
        [CREEL_INVALID] = "invalid argument",
        [CREEL_DEADLOCK] = "would deadlock",
        [CREEL_NOT_OWNER] = "not held by the caller",
        [CREEL_SYSTEM] = "system call failed",
        [CREEL_FAILED] = "failed",
        [CREEL_CANCELLED] = "cancelled",
        [CREEL_DAMAGED] = "data is damaged",
        [CREEL_UNSUPPORTED] = "not supported",
        [CREEL_UNCONFIRMED] = "not confirmed",
    };
    return (size_t)status < sizeof messages / sizeof *messages ? messages[status] : "unknown status";
}

const char *creel_version(void)
{
    return CREEL_VERSION;
}
