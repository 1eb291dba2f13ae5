#include "amqp/fixture.h"

#include <dirent.h>
#include <errno.h>
#include <netinet/in.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t reports_mutex = PTHREAD_MUTEX_INITIALIZER;
static char reports[1 << 16], queue[64];

/* A call and the handle's own threads share a lock. A thread that sleeps on that lock must not count as
 * parked, or a test would go on before the call has begun its real wait. */
__attribute__((constructor)) static void count_only_the_waits_of_calls(void)
{
    test_ignore_lock_waits();
}

void record_report(const char *problem, void *unused)
{
    (void)unused;
    REQUIRE(!strstr(problem, SECRET));
    for (const char *byte = problem; *byte; byte++)
        REQUIRE(*byte >= ' ' && *byte <= '~');
    pthread_mutex_lock(&reports_mutex);
    const size_t used = strlen(reports);
    snprintf(reports + used, sizeof reports - used, "%s\n", problem);
    pthread_mutex_unlock(&reports_mutex);
}

size_t count_reports(const char *words)
{
    size_t count = 0;
    pthread_mutex_lock(&reports_mutex);
    for (const char *at = strstr(reports, words); at; at = strstr(at + 1, words))
        count++;
    pthread_mutex_unlock(&reports_mutex);
    return count;
}

void await_report(const char *words)
{
    while (count_reports(words) == 0)
        nap();
}

const char *all_reports(void)
{
    pthread_mutex_lock(&reports_mutex);
    const char *text = text_of("the reports are: %s", reports);
    pthread_mutex_unlock(&reports_mutex);
    return text;
}

const char *text_of(const char *format, ...)
{
    static _Thread_local char texts[8][2048];
    static _Thread_local size_t next;
    char *text = texts[next++ % COUNT_OF(texts)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof texts[0], format, arguments);
    va_end(arguments);
    return text;
}

size_t count_descriptors(void)
{
    DIR *folder = opendir("/dev/fd");
    REQUIRE(folder);
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 10 * CREEL_MILLISECOND}, NULL);
}

struct port reserve_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0);
    REQUIRE_EQ(getsockname(fd, (struct sockaddr *)&address, &size), 0);
    return (struct port){fd, ntohs(address.sin_port)};
}

const char *broker_setting(const char *name)
{
    const char *value = getenv(name);
    if (!value)
        test_fail(__FILE__, __LINE__, "this test needs a broker: run it with build-aux/broker.sh");
    return value;
}

void run_command(const char *program, ...)
{
    const char *words[16] = {program};
    va_list arguments;
    va_start(arguments, program);
    for (size_t i = 1; (words[i] = va_arg(arguments, const char *)) != NULL; i++)
        REQUIRE(i + 1 < COUNT_OF(words));
    va_end(arguments);
    pid_t child;
    int status;
    REQUIRE_EQ(posix_spawnp(&child, program, NULL, NULL, (char **)words, environ), 0);
    REQUIRE_EQ(waitpid(child, &status, 0), child);
    REQUIRE_EQ(status, 0);
}

void choose_new_queue(void)
{
    snprintf(queue, sizeof queue, "test-%ld-%lld", (long)getpid(), (long long)creel_now());
}

const char *test_queue(void)
{
    if (queue[0] == '\0')
        choose_new_queue();
    return queue;
}

creel_status try_open(creel_mailbox **mailbox, const char *urls, creel_amqp_options options)
{
    options.report = record_report;
    return creel_amqp_open(mailbox, urls, test_queue(), &options, SOON);
}

creel_mailbox *open_queue(creel_amqp_options options)
{
    creel_mailbox *mailbox;
    if (try_open(&mailbox, broker_setting("BROKER_URLS"), options) != CREEL_OK)
        test_fail(__FILE__, __LINE__, all_reports());
    return mailbox;
}

void await_waiting(creel_mailbox *mailbox, uint64_t count)
{
    while (stats_of(mailbox).waiting != count)
        nap();
}

/* On a busy machine the broker can take too long to answer, which says nothing either way. */
void require_nothing_to_get(creel_mailbox *mailbox)
{
    creel_status status;
    while ((status = try_get(mailbox, creel_ms(200))) == CREEL_TIMEOUT)
        continue;
    REQUIRE_STATUS(status, CREEL_EMPTY);
}

void require_refused(const char *urls, creel_amqp_options options, creel_status status, int error,
                     const char *words)
{
    const size_t before = count_reports(words), descriptors = count_descriptors();
    creel_mailbox *mailbox = NULL;
    const creel_status actual = try_open(&mailbox, urls, options);
    const int actual_error = errno;
    if (count_reports(words) == before)
        test_fail(__FILE__, __LINE__, all_reports());
    REQUIRE_STATUS(actual, status);
    REQUIRE(!mailbox && (error == 0 || actual_error == error));
    REQUIRE_EQ(count_descriptors(), descriptors);
}
