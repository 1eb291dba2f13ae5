#include "amqp/settings.h"

#include "base/compiler.h"

#include <ctype.h>
#include <stdlib.h>

#define URL_SEPARATORS " \t\r\n"
#define DEAD_QUEUE_SUFFIX ".dead"

enum { DEFAULT_MAX_TAKEN = 16, DEFAULT_MAX_DELIVERIES = 20, DEFAULT_HEARTBEAT_S = 10 };

/* Names go to the broker and into reports, so a URL that was passed as one would give its password away. */
static bool has_broker_url(const char *name)
{
    return name && (strstr(name, "amqp://") || strstr(name, "amqps://"));
}

static bool read_amqp_options(creel_amqp_options *options, creel_amqp_problem *problem)
{
    if (has_broker_url(options->ca_file) || has_broker_url(options->cert_file) ||
        has_broker_url(options->key_file))
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "a PEM file's name is a URL");
    if (options->max_taken > UINT16_MAX)
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "max_taken is above %d", UINT16_MAX);
    if (options->heartbeat_s > UINT16_MAX)
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "heartbeat_s is above %d", UINT16_MAX);
    if (options->key_file && !options->cert_file)
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "there is a key_file but no cert_file");
    if (options->max_taken == 0)
        options->max_taken = DEFAULT_MAX_TAKEN;
    options->prefetch = creel_min(options->prefetch, options->max_taken);
    if (options->max_deliveries == 0)
        options->max_deliveries = DEFAULT_MAX_DELIVERIES;
    if (options->heartbeat_s == 0)
        options->heartbeat_s = DEFAULT_HEARTBEAT_S;
    if (!options->key_file)
        options->key_file = options->cert_file;
    return true;
}

static bool is_utf8_name(const char *name)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (const unsigned char *byte = (const unsigned char *)name; *byte;) {
        const unsigned first = *byte++;
        if (first < 0x80)
            continue;
        const unsigned more = 1u + (first >= 0xe0) + (first >= 0xf0);
        uint32_t code = first & (0x3fu >> more);
        for (unsigned i = 0; i < more; i++) {
            if ((*byte & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*byte++ & 0x3fu);
        }
        const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
        if (first < 0xc0 || first >= 0xf8 || code < least[more] || code > 0x10ffff || is_surrogate)
            return false;
    }
    return true;
}

static bool read_queue_name(creel_amqp_settings *settings, const char *queue, creel_amqp_problem *problem)
{
    const bool needs_dead_queue = !settings->options.must_exist;
    const size_t longest = CREEL_AMQP_NAME_MAX - (needs_dead_queue ? strlen(DEAD_QUEUE_SUFFIX) : 0);
    if (strlen(queue) > longest)
        return creel_amqp_refuse(problem, CREEL_TOO_BIG, 0, "the queue's name is longer than %zu bytes",
                                 longest);
    /* The broker would invent a name for an empty one. It drops line ends from a name that it declares, but
     * not from a message's address. */
    if (queue[0] == '\0' || strpbrk(queue, "\r\n"))
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "the queue's name is empty or has a line end");
    if (has_broker_url(queue))
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "the queue's name is a URL");
    /* The broker gives no clear refusal for this, so the open would try again until its timeout. */
    if (!is_utf8_name(queue))
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "the queue's name is not UTF-8");
    snprintf(settings->queue, sizeof settings->queue, "%s", queue);
    if (needs_dead_queue)
        snprintf(settings->dead_queue, sizeof settings->dead_queue, "%s" DEAD_QUEUE_SUFFIX, queue);
    return true;
}

/* Copies the URLs to the start of one block, and the file names after them. */
static bool copy_setting_strings(creel_amqp_settings *settings, const char *urls)
{
    creel_amqp_options *options = &settings->options;
    const char **strings[] = {&urls, &options->ca_file, &options->cert_file, &options->key_file};
    const size_t count = sizeof strings / sizeof *strings;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
    char *end = settings->strings = malloc(size);
    if (!end)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *original = *strings[i];
        if (original) {
            *strings[i] = end;
            end = stpcpy(end, original) + 1;
        }
    }
    return true;
}

static size_t count_urls(const char *text)
{
    size_t count = 0;
    for (; *(text += strspn(text, URL_SEPARATORS)); text += strcspn(text, URL_SEPARATORS))
        count++;
    return count;
}

/* Decodes each escape in place. Its percent sign has been replaced by a space. A default has no escapes, and
 * must not be written to. */
static bool decode_url_part(char *part)
{
    char *to = strchr(part, ' ');
    if (!to)
        return true;
    for (const char *from = to; *from;) {
        if (*from != ' ') {
            *to++ = *from++;
            continue;
        }
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
            return false;
        const unsigned long byte = strtoul((const char[]){from[1], from[2], '\0'}, NULL, 16);
        if (byte == 0)
            return false;
        *to++ = (char)byte;
        from += 3;
    }
    *to = '\0';
    return true;
}

/* Decodes the text in place. rabbitmq-c refuses to decode a byte above 127, so the escapes are hidden from it
 * behind spaces, of which a URL has none. */
static bool parse_broker_url(char *text, creel_amqp_url *url)
{
    static char default_vhost[] = "/";
    for (char *percent = text; (percent = strchr(percent, '%'));)
        *percent = ' ';
    if (amqp_parse_url(text, url) != AMQP_STATUS_OK || !decode_url_part(url->user) ||
        !decode_url_part(url->password) || !decode_url_part(url->host) || !decode_url_part(url->vhost) ||
        !is_utf8_name(url->user) || !is_utf8_name(url->vhost))
        return false;
    /* People end a URL with a slash without meaning the virtual host whose name is empty. */
    if (url->vhost[0] == '\0')
        url->vhost = default_vhost;
    return url->port != 0 && url->host[0] != '\0' && strlen(url->host) <= CREEL_AMQP_NAME_MAX &&
           strlen(url->vhost) <= CREEL_AMQP_NAME_MAX;
}

static bool read_urls(creel_amqp_settings *settings, creel_amqp_problem *problem)
{
    settings->url_count = count_urls(settings->strings);
    if (settings->url_count == 0)
        return creel_amqp_refuse(problem, CREEL_INVALID, 0, "there is no URL");
    settings->urls = calloc(settings->url_count, sizeof *settings->urls);
    if (!settings->urls)
        return creel_amqp_out_of_memory(problem);

    char *rest = NULL;
    for (size_t i = 0; i < settings->url_count; i++) {
        char *text = strtok_r(i == 0 ? settings->strings : NULL, URL_SEPARATORS, &rest);
        /* Any part of a bad URL may be its password, so none is quoted. */
        if (!parse_broker_url(text, &settings->urls[i]))
            return creel_amqp_refuse(problem, CREEL_INVALID, 0,
                                     "URL %zu is not of the form amqp[s]://USER:PASSWORD@HOST:PORT/VHOST, "
                                     "in UTF-8, with any space or any of :/?#[]@%% in a part written as %%XX",
                                     i + 1);
        if (!settings->urls[i].ssl && (settings->options.ca_file || settings->options.cert_file))
            return creel_amqp_refuse(problem, CREEL_INVALID, 0,
                                     "there are PEM files for TLS, but URL %zu is not amqps, so its password "
                                     "would be sent in clear",
                                     i + 1);
    }
    return true;
}

bool creel_amqp_settings_init(creel_amqp_settings *settings, const char *urls, const char *queue,
                              const creel_amqp_options *options, creel_amqp_problem *problem)
{
    settings->options = *options;
    if (!read_amqp_options(&settings->options, problem) || !read_queue_name(settings, queue, problem))
        return false;
    if (!copy_setting_strings(settings, urls))
        return creel_amqp_out_of_memory(problem);
    return read_urls(settings, problem);
}

void creel_amqp_settings_finish(creel_amqp_settings *settings)
{
    free(settings->urls);
    free(settings->strings);
}
