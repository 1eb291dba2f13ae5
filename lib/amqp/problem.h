/* What went wrong, and how the user's `report` callback is told. */
#ifndef CREEL_LIB_AMQP_PROBLEM_H
#define CREEL_LIB_AMQP_PROBLEM_H

#include <creel/amqp.h>
#include <creel/lock.h>

/* What calls give for a problem that trying again cannot mend. `error` is the errno for CREEL_SYSTEM. */
typedef struct creel_amqp_refusal {
    creel_status status;
    int error;
} creel_amqp_refusal;

enum { CREEL_AMQP_TEXT_MAX = 512 };

/* All zero means that there is none. */
typedef struct creel_amqp_problem {
    creel_amqp_refusal refusal; /* CREEL_OK if the problem may pass, so that calls go on waiting */
    int reply_code;             /* AMQP's, if the broker closed the channel or the connection */
    char text[CREEL_AMQP_TEXT_MAX];
} creel_amqp_problem;

static inline bool creel_amqp_has_failed(const creel_amqp_problem *problem)
{
    return problem->text[0] != '\0';
}

/* These record a problem, unless there is one already, and return false. Only `refuse` makes calls fail. */
__attribute__((format(printf, 2, 3))) bool creel_amqp_fail(creel_amqp_problem *problem, const char *format,
                                                           ...);
__attribute__((format(printf, 4, 5))) bool creel_amqp_refuse(creel_amqp_problem *problem, creel_status status,
                                                             int error, const char *format, ...);
bool creel_amqp_fail_errno(creel_amqp_problem *problem, const char *action, int error);
bool creel_amqp_out_of_memory(creel_amqp_problem *problem);

/* strerror, for any thread. The text lasts until the thread's next call. */
const char *creel_amqp_errno_text(int error);

/* Sets errno, and returns the status. */
creel_status creel_amqp_status_of(creel_amqp_refusal refusal);

typedef struct creel_amqp_reporter {
    void (*report)(const char *problem, void *ctx);
    void *ctx;
    creel_lock *lock; /* makes the calls take turns. No other lock is held with it */
} creel_amqp_reporter;

/* Escapes the text, and passes it on. It is not a cancellation point. */
__attribute__((format(printf, 2, 3))) void creel_amqp_report(const creel_amqp_reporter *reporter,
                                                             const char *format, ...);
/* Whether this thread is inside the reporter's callback. */
bool creel_amqp_is_reporting(const creel_amqp_reporter *reporter);

/* Waits for a lock that this thread does not hold, which cannot fail. */
static inline void creel_amqp_lock(creel_lock *lock)
{
    const creel_status status = creel_lock_acquire(lock, CREEL_FOREVER);
    (void)status;
}

#endif
