#include "amqp/problem.h"

#include <creel/event.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>

static _Thread_local const creel_amqp_reporter *active_reporter;

__attribute__((format(printf, 3, 0))) static void
record_problem(creel_amqp_problem *problem, creel_amqp_refusal refusal, const char *format, va_list arguments)
{
    if (creel_amqp_has_failed(problem))
        return;
    problem->refusal = refusal;
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
}

bool creel_amqp_fail(creel_amqp_problem *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_problem(problem, (creel_amqp_refusal){CREEL_OK, 0}, format, arguments);
    va_end(arguments);
    return false;
}

bool creel_amqp_refuse(creel_amqp_problem *problem, creel_status status, int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record_problem(problem, (creel_amqp_refusal){status, error}, format, arguments);
    va_end(arguments);
    return false;
}

const char *creel_amqp_errno_text(int error)
{
    static _Thread_local char text[128];
#ifdef __GLIBC__
    return strerror_r(error, text, sizeof text);
#else
    strerror_r(error, text, sizeof text);
    return text;
#endif
}

bool creel_amqp_fail_errno(creel_amqp_problem *problem, const char *action, int error)
{
    return creel_amqp_fail(problem, "%s: %s", action, creel_amqp_errno_text(error));
}

bool creel_amqp_out_of_memory(creel_amqp_problem *problem)
{
    return creel_amqp_refuse(problem, CREEL_NO_MEMORY, 0, "out of memory");
}

creel_status creel_amqp_status_of(creel_amqp_refusal refusal)
{
    if (refusal.status == CREEL_SYSTEM)
        errno = refusal.error;
    return refusal.status;
}

/* A report quotes the broker and the user, and may go to a terminal or a log. So all but printable ASCII
 * becomes \xNN, which takes four times the room at most. */
static void escape_report(char *escaped, const char *text)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte >= ' ' && *byte <= '~' && *byte != '\\')
            *escaped++ = (char)*byte;
        else
            escaped += snprintf(escaped, sizeof "\\xNN", "\\x%02x", *byte);
    }
    *escaped = '\0';
}

void creel_amqp_report(const creel_amqp_reporter *reporter, const char *format, ...)
{
    if (!reporter->report)
        return;
    char text[2 * CREEL_AMQP_TEXT_MAX], escaped[4 * sizeof text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    escape_report(escaped, text);

    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    creel_event *stop = creel_stop_on(NULL);
    const creel_amqp_reporter *outer = active_reporter;
    creel_amqp_lock(reporter->lock);
    active_reporter = reporter;
    reporter->report(escaped, reporter->ctx);
    active_reporter = outer;
    creel_lock_release(reporter->lock);
    creel_stop_on(stop);
    pthread_setcancelstate(cancel_state, &cancel_state);
}

bool creel_amqp_is_reporting(const creel_amqp_reporter *reporter)
{
    return active_reporter == reporter;
}
