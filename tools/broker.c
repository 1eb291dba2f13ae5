/* Opens a queue on RabbitMQ, if libcreel-amqp was built. No diagnostic shows the URL, which holds a password.
 */
#include "config.h"

#include "tool.h"

#ifdef HAVE_AMQP

#include <creel/amqp.h>
#include <errno.h>
#include <stdlib.h>

enum { LONGEST_URLS = 8192, DEFAULT_CONNECT_MS = 30000 };

static void report_problem(const char *problem, void *unused)
{
    (void)unused;
    const int error = errno;
    complain(EXIT_OK, "%s", problem);
    errno = error;
}

/* The URLs may be on one line or on several. */
static exit_status read_urls(const char *path, char urls[LONGEST_URLS + 1])
{
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(urls, 1, LONGEST_URLS, file) : 0;
    const int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error != 0)
        return complain(EXIT_SYSTEM, "%s: %s", path, strerror(error));
    if (size == LONGEST_URLS || memchr(urls, '\0', size))
        return complain(EXIT_USAGE, "%s: not a short list of URLs in plain text", path);
    urls[size] = '\0';
    if (strncmp(urls, BYTE_ORDER_MARK, 3) == 0)
        memset(urls, ' ', 3);
    return EXIT_OK;
}

exit_status open_on_broker(const settings *given, creel_mailbox **mailbox)
{
    const command_bit bit = given->command->bit;
    if (bit & (SEAL | JOIN | CHECK))
        return complain(EXIT_UNSUPPORTED, "a broker cannot %s a queue", given->command->name);
    char from_file[LONGEST_URLS + 1];
    const char *urls = given->url ? given->url : getenv("CREEL_AMQP_URL");
    if (given->url_file) {
        const exit_status status = read_urls(given->url_file, from_file);
        if (status != EXIT_OK)
            return status;
        urls = from_file;
    }
    if (!urls)
        return complain(EXIT_USAGE, "--broker needs a URL in CREEL_AMQP_URL");

    /* Messages that were fetched ahead would each count a delivery when the tool ends. */
    const creel_amqp_options options = {.max_taken = bit == GET && given->count == 0 ? 0 : 1,
                                        .capacity = given->file.capacity,
                                        .max_deliveries = given->max_deliveries,
                                        .must_exist = bit != CREATE,
                                        .ca_file = given->ca_file,
                                        .cert_file = given->cert_file,
                                        .key_file = given->key_file,
                                        .report = report_problem};
    const bool has_limit = !given->timeout.absolute;
    return explain(given->name, creel_amqp_open(mailbox, urls, given->name, &options,
                                                has_limit ? given->timeout : creel_ms(DEFAULT_CONNECT_MS)));
}

#else

exit_status open_on_broker(const settings *given, creel_mailbox **mailbox)
{
    (void)given, (void)mailbox;
    return complain(EXIT_UNSUPPORTED, "this program was built without librabbitmq, and cannot use a broker");
}

#endif
