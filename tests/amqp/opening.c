/* Opening, with no broker: bad arguments, and ports of the test's own that are closed, silent or not AMQP. */
#include "amqp/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *url_of(struct port port, bool has_tls)
{
    return text_of("amqp%s://user:" SECRET "@127.0.0.1:%d", has_tls ? "s" : "", port.number);
}

TEST(a_bad_url_is_invalid_and_is_not_quoted)
{
    const struct port port = reserve_port();
    const char *const forms[][2] = {{"http://user:" SECRET "@", ""},      {"amqp://user:" SECRET "/x@", ""},
                                    {"amqp://user:" SECRET "%00@", ""},   {"amqp://user:" SECRET "%z@", ""},
                                    {"amqp://user:" SECRET "@", "/?a=b"}, {"amqp://user:" SECRET "@", "x"},
                                    {"amqp://user:" SECRET "%4@", ""},    {"amqp://us%E9r:" SECRET "@", ""},
                                    {"amqp://user:" SECRET "@", "/%C3"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *urls =
            text_of("%s %s127.0.0.1:%d%s", url_of(port, false), forms[i][0], port.number, forms[i][1]);
        require_refused(urls, (creel_amqp_options){0}, CREEL_INVALID, 0, "URL 2 is not");
    }
    require_refused(text_of("%s/%0256d", url_of(port, false), 0), (creel_amqp_options){0}, CREEL_INVALID, 0,
                    "URL 1");
    require_refused(" \r\n", (creel_amqp_options){0}, CREEL_INVALID, 0, "no URL");
}

TEST(a_password_goes_neither_in_clear_beside_pem_files_nor_into_a_name)
{
    const struct port port = reserve_port();
    char plain[128], secure[128], both[256];
    snprintf(plain, sizeof plain, "%s", url_of(port, false));
    snprintf(secure, sizeof secure, "%s", url_of(port, true));
    snprintf(both, sizeof both, "%s %s", secure, plain);
    require_refused(plain, (creel_amqp_options){.ca_file = "ca.pem"}, CREEL_INVALID, 0, "URL 1 is not amqps");
    require_refused(both, (creel_amqp_options){.cert_file = "me.pem"}, CREEL_INVALID, 0,
                    "URL 2 is not amqps");
    require_refused(secure, (creel_amqp_options){.ca_file = secure}, CREEL_INVALID, 0, "name is a URL");
    creel_mailbox *mailbox;
    REQUIRE_STATUS(creel_amqp_open(&mailbox, plain, plain, NULL, CREEL_NOWAIT), CREEL_INVALID);
}

TEST(bad_names_and_options_are_refused)
{
    const struct port port = reserve_port();
    char url[128];
    snprintf(url, sizeof url, "%s", url_of(port, false));
    require_refused(url, (creel_amqp_options){.max_taken = 65536}, CREEL_INVALID, 0, "max_taken");
    require_refused(url, (creel_amqp_options){.heartbeat_s = 65536}, CREEL_INVALID, 0, "heartbeat_s");
    require_refused(url, (creel_amqp_options){.key_file = "key"}, CREEL_INVALID, 0, "no cert_file");

    creel_mailbox *mailbox;
    REQUIRE_STATUS(creel_amqp_open(NULL, url, "q", NULL, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_amqp_open(&mailbox, NULL, "q", NULL, SOON), CREEL_INVALID);
    REQUIRE_STATUS(creel_amqp_open(&mailbox, url, NULL, NULL, SOON), CREEL_INVALID);
    const char *const names[] = {"",         "q\r",          "caf\xe9",         "\x80\x80",
                                 "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE_STATUS(creel_amqp_open(&mailbox, url, names[i], NULL, CREEL_NOWAIT), CREEL_INVALID);
    REQUIRE_STATUS(creel_amqp_open(&mailbox, url, "\xe2\x82\xac\xf0\x9f\x90\x87", NULL, CREEL_NOWAIT),
                   CREEL_TIMEOUT);
    REQUIRE_STATUS(creel_amqp_open(&mailbox, url, text_of("%0251d", 0), NULL, SOON), CREEL_TOO_BIG);
    REQUIRE_STATUS(creel_amqp_open(&mailbox, url, text_of("%0250d", 0), NULL, CREEL_NOWAIT), CREEL_TIMEOUT);

    struct {
        creel_amqp_options known;
        long later;
    } longer = {.later = 1};
    REQUIRE_STATUS(creel_amqp_open_sized(&mailbox, url, "q", &longer.known, sizeof longer, SOON),
                   CREEL_INVALID);
    longer.later = 0;
    REQUIRE_STATUS(creel_amqp_open_sized(&mailbox, url, "q", &longer.known, sizeof longer, CREEL_NOWAIT),
                   CREEL_TIMEOUT);
}

TEST(a_bad_pem_file_is_named_even_while_the_broker_is_away)
{
    const struct port port = reserve_port();
    require_refused(url_of(port, true), (creel_amqp_options){.ca_file = "no\033such.pem"}, CREEL_SYSTEM,
                    ENOENT, "cannot read the CA file no\\x1bsuch.pem");
    require_refused(url_of(port, true), (creel_amqp_options){.ca_file = "/dev/null"}, CREEL_INVALID, 0,
                    "cannot use the CA file /dev/null");
}

struct opener {
    const char *urls;
    creel_event *stop;
    creel_timeout timeout;
};

static creel_status open_until_stopped(void *ctx)
{
    const struct opener *opener = ctx;
    static const creel_amqp_options options = {.report = record_report};
    static creel_mailbox *mailbox;
    creel_stop_on(opener->stop);
    return creel_amqp_open(&mailbox, opener->urls, "q", &options, opener->timeout);
}

TEST(each_url_that_is_down_is_reported_once)
{
    const struct port first = reserve_port(), second = reserve_port();
    struct opener opener = {text_of("\t%s\r\n%s\r\n", url_of(first, false), url_of(second, false)), NULL,
                            CREEL_FOREVER};
    test_call call;
    test_start(&call, open_until_stopped, &opener);
    await_report(text_of("127.0.0.1:%d: cannot connect", second.number));
    REQUIRE_EQ(listen(second.fd, 1), 0);
    for (int round = 0; round < 2; round++)
        close(accept(second.fd, NULL, NULL));
    test_cancel(&call);
    REQUIRE_EQ(count_reports("cannot connect: Connection refused"), 2);
    REQUIRE_EQ(count_reports("\n"), 2);
}

TEST_EACH(opening_a_silent_port_ends_by_timeout_stop_or_cancel, 3)
{
    const struct port port = reserve_port();
    REQUIRE_EQ(listen(port.fd, 4), 0);
    const size_t descriptors = count_descriptors();
    struct opener opener = {url_of(port, false), NULL, _i == 0 ? creel_ms(50) : CREEL_FOREVER};
    REQUIRE_OK(creel_event_create(&opener.stop));
    test_call call;
    test_start(&call, open_until_stopped, &opener);
    if (_i == 0) {
        REQUIRE_STATUS(test_finish(&call), CREEL_TIMEOUT);
        REQUIRE_REPORT("no broker was ready");
    } else {
        const int peer = accept(port.fd, NULL, NULL);
        if (_i == 1) {
            creel_event_set(opener.stop);
            REQUIRE_STATUS(test_finish(&call), CREEL_CANCELLED);
        } else {
            test_cancel(&call);
        }
        close(peer);
    }
    creel_event_destroy(opener.stop);
    REQUIRE_EQ(count_descriptors(), descriptors);
}

TEST(a_handle_leaves_closed_standard_descriptors_closed)
{
    const struct port port = reserve_port();
    REQUIRE_EQ(listen(port.fd, 4), 0);
    /* An accept would take one of the free descriptors, so the test waits for the connection with poll. */
    struct pollfd listener = {.fd = port.fd, .events = POLLIN};
    struct opener opener = {url_of(port, false), NULL, CREEL_FOREVER};
    REQUIRE(close(STDIN_FILENO) == 0 && close(STDOUT_FILENO) == 0);
    test_call call;
    test_start(&call, open_until_stopped, &opener);
    REQUIRE_EQ(poll(&listener, 1, -1), 1);
    REQUIRE(fcntl(STDIN_FILENO, F_GETFD) < 0 && fcntl(STDOUT_FILENO, F_GETFD) < 0);
    test_cancel(&call);
}

/* Answers as a web server would, until the port is shut down. A slow client may give up and come again. */
static void *answer_as_http(void *port)
{
    static const char answer[] = "HTTP/1.1 400 Bad Request\r\n\r\n";
    char request[4096];
    for (int peer; (peer = accept(((struct port *)port)->fd, NULL, NULL)) >= 0; close(peer))
        while (read(peer, request, sizeof request) > 0)
            send(peer, answer, sizeof answer, MSG_NOSIGNAL);
    return NULL;
}

TEST_EACH(a_port_with_another_protocol_fails_at_once, 2)
{
    struct port port = reserve_port();
    REQUIRE_EQ(listen(port.fd, 4), 0);
    REQUIRE_EQ(setenv("SSL_CERT_FILE", "/dev/null", true), 0); /* the system's CAs are slow to load */
    const pthread_t server = test_spawn(answer_as_http, &port);
    creel_mailbox *mailbox;
    REQUIRE_STATUS(try_open(&mailbox, url_of(port, _i), (creel_amqp_options){0}), CREEL_SYSTEM);
    REQUIRE_EQ(errno, EPROTO);
    REQUIRE_REPORT(_i ? "does not speak TLS" : "does not speak AMQP");
    REQUIRE_EQ(shutdown(port.fd, SHUT_RDWR), 0);
    test_join(server);
}
