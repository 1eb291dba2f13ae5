/* Opens a queue on RabbitMQ, if libcreel-amqp was built. No diagnostic shows the URL. */
#include "config.h"

#include <creel/amqp.h>

#include "tool.h"

#ifdef HAVE_AMQP

#include <errno.h>
#include <stdlib.h>

enum {
    LONGEST_URLS = 8192,
    DEFAULT_CONNECT_MS = 30000,
    MAX_TAKEN = 1024 /* as in a file. Each resting job has one of these places */
};

static void report_problem(const char *problem, void *ctx)
{
    mailbox *box = ctx;
    if (strstr(problem, "consumer_timeout"))
        box->was_held_too_long = true;
    complain(EXIT_OK, "%s", problem);
}

/* The URLs may be on one line or on several. The path is not shown, in case it is a mistyped URL. */
static exit_status read_urls(const char *path, char urls[LONGEST_URLS + 1])
{
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(urls, 1, LONGEST_URLS, file) : 0;
    const int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error != 0)
        return complain(EXIT_SYSTEM, "--url-file: %s", strerror(error));
    if (size == LONGEST_URLS || memchr(urls, '\0', size))
        return complain(EXIT_USAGE, "--url-file: not a short list of URLs in plain text");
    urls[size] = '\0';
    if (strncmp(urls, BYTE_ORDER_MARK, 3) == 0)
        memset(urls, ' ', 3);
    return EXIT_OK;
}

static exit_status open_queue(mailbox *box, creel_open_mode mode)
{
    /* The file is read once, because it may be a pipe. */
    static char from_file[LONGEST_URLS + 1];
    const settings *given = box->given;
    const char *urls = given->url ? given->url : getenv("CREEL_AMQP_URL");
    if (given->url_file) {
        const exit_status status = from_file[0] ? EXIT_OK : read_urls(given->url_file, from_file);
        if (status != EXIT_OK)
            return status;
        urls = from_file;
    }
    if (!urls)
        return complain(EXIT_USAGE, "--broker needs a URL in CREEL_AMQP_URL");

    const creel_amqp_options options = {.max_taken =
                                            given->prefetch > MAX_TAKEN ? given->prefetch : MAX_TAKEN,
                                        .prefetch = given->prefetch,
                                        .capacity = given->file.capacity,
                                        .max_deliveries = given->max_deliveries,
                                        .must_exist = mode == CREEL_OPEN_ONLY || mode == CREEL_READ_ONLY,
                                        .ca_file = given->ca_file,
                                        .cert_file = given->cert_file,
                                        .key_file = given->key_file,
                                        .report = report_problem,
                                        .ctx = box};
    const creel_timeout timeout = given->timeout.absolute ? creel_ms(DEFAULT_CONNECT_MS) : timeout_for(box);
    return explain(box->name, creel_amqp_open(&box->handle, urls, box->name, &options, timeout));
}

#else

static exit_status open_queue(mailbox *box, creel_open_mode mode)
{
    (void)box, (void)mode;
    return complain(EXIT_UNSUPPORTED, "this program was built without librabbitmq, and cannot use a broker");
}

#endif

const back_end broker_back_end = {.noun = "broker",
                                  .commands = CREATE | PUT | GET | WORK | MOVE | STATS,
                                  .open = open_queue,
                                  .shortest_wait = CREEL_SECOND,
                                  .max_message = 512 << 20, /* no RabbitMQ takes more */
                                  .sets_aside = true,
                                  .confirms_later = true};
