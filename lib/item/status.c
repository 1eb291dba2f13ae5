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
        [CREEL_NOT_OWNER] = "lock not held by this thread",
        [CREEL_SYSTEM] = "system call failed",
        [CREEL_FAILED] = "load failed",
    };
    return (size_t)status < sizeof messages / sizeof *messages ? messages[status] : "unknown status";
}

const char *creel_version(void)
{
    return CREEL_VERSION;
}
