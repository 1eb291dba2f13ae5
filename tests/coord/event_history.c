#include "base/system.h"
#include "proof/explorer/model.h"

enum { SET, CLEAR, IS_SET, WAIT };

static const operation operations[] = {
    [SET] = {"set", 2, false},
    [CLEAR] = {"clear", 2, false},
    [IS_SET] = {"is_set", 1, false},
    [WAIT] = {"wait", 3, true},
};

static creel_event *event;

static outcome perform(const call *request)
{
    switch (request->kind) {
    case SET:
        creel_event_set(event);
        return gave(CREEL_OK);
    case CLEAR:
        creel_event_clear(event);
        return gave(CREEL_OK);
    case IS_SET:
        return gave_value(creel_event_is_set(event));
    default:
        return gave(creel_event_wait(event, request->timeout));
    }
}

static outcome predict(void *ctx, const call *request)
{
    bool *set = ctx;
    if (request->kind == IS_SET)
        return gave_value(*set);
    if (request->kind == WAIT)
        return gave(*set ? CREEL_OK : CREEL_TIMEOUT);
    *set = request->kind == SET;
    return gave(CREEL_OK);
}

SCENARIO(history_event)
{
    REQUIRE_OK(creel_event_create(&event));
    int fd = -1;
    if (CREEL_HAS_UNIX && one_in(4))
        REQUIRE_OK(creel_event_fd(event, &fd));
    bool set = false;
    const subject tested = {operations, COUNT_OF(operations), 1, IS_SET, perform, predict, &set, sizeof set};
    history_begin(&tested);
    history_race();
    history_check();
    if (fd >= 0)
        REQUIRE_EQ(is_readable(fd), creel_event_is_set(event));
    creel_event_destroy(event);
}
