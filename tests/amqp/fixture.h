/* What the tests of libcreel-amqp share. Those that need a broker run under build-aux/broker.sh. */
#ifndef TESTS_AMQP_FIXTURE_H
#define TESTS_AMQP_FIXTURE_H

#include "mailbox/messages.h"
#include "support/harness.h"

#include <creel/amqp.h>

#define DEFAULTS ((creel_amqp_options){0})

/* Keeps each report, and fails the test if one has SECRET or a control character in it. */
#define SECRET "s3cret"
void record_report(const char *problem, void *unused);
/* How many of the reports so far contain `words`. */
size_t count_reports(const char *words);
void await_report(const char *words);
#define REQUIRE_REPORT(words)                                                                                \
    (count_reports(words) > 0 ? (void)0 : test_fail(__FILE__, __LINE__, all_reports()))
const char *all_reports(void);

/* Like printf. The text lasts for the thread's next seven calls. */
__attribute__((format(printf, 1, 2))) const char *text_of(const char *format, ...);
size_t count_descriptors(void);
void nap(void);

/* A port on loopback. Until the test listens on it, connections are refused. */
struct port {
    int fd, number;
};
struct port reserve_port(void);

/* One of the variables that broker.sh sets. */
const char *broker_setting(const char *name);
/* Runs a command, whose words end with NULL, and requires success. */
__attribute__((sentinel)) void run_command(const char *program, ...);
#define RUN_BROKER_SCRIPT(action, ...)                                                                       \
    run_command("sh", broker_setting("BROKER_SCRIPT"), action, broker_setting("BROKER_FOLDER"), __VA_ARGS__, \
                NULL)
/* A format for Erlang that makes a queue as another client would, given its name. */
#define DECLARE_QUORUM_QUEUE(more_arguments)                                                                 \
    "{new, _} = rabbit_amqqueue:declare(rabbit_misc:r(<<\"/\">>, queue, <<\"%s\">>), true, false,"           \
    "[{<<\"x-queue-type\">>, longstr, <<\"quorum\">>}" more_arguments "], none, <<\"guest\">>), ok."

/* The running test's queue, and a way to move on to a name that no test has used. */
const char *test_queue(void);
void choose_new_queue(void);
/* These two open the test's queue, and record the reports. */
creel_status try_open(creel_mailbox **mailbox, const char *urls, creel_amqp_options options);
creel_mailbox *open_queue(creel_amqp_options options);
/* A queue counts a message a moment after it confirms it, and moves a dead letter in the background. */
void await_waiting(creel_mailbox *mailbox, uint64_t count);
void require_nothing_to_get(creel_mailbox *mailbox);
/* Requires that opening fails with this status, errno (or 0) and report. */
void require_refused(const char *urls, creel_amqp_options options, creel_status status, int error,
                     const char *words);

#endif
