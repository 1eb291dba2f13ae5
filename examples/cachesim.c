/* Replays a trace of requests through a cache, to help choose its capacity and its policy. */
#include "support.h"

#include <creel.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char help[] = "cachesim --capacity N [--policy lru|adaptive] [FILE]\n"
                           "Looks up one key a line, from the file or standard input, and stores each miss.\n"
                           "Blank lines are skipped.\n"
                           "  --capacity N  entries in the cache\n"
                           "  --policy P    which entries to evict (default lru)";

static creel_policy parse_policy(const char *text)
{
    if (strcmp(text, "lru") == 0)
        return CREEL_LRU;
    if (strcmp(text, "adaptive") == 0)
        return CREEL_ADAPTIVE;
    errx(EXIT_USAGE, "--policy takes lru or adaptive");
}

/* Returns NULL, or what is wrong with the line. */
static const char *request(creel_cache *cache, const char *line, size_t size)
{
    while (size > 0 && (line[size - 1] == '\n' || line[size - 1] == '\r'))
        size--;
    if (strspn(line, " \t") >= size)
        return NULL;
    if (size > CREEL_KEY_MAX)
        return "a key of more than 16 MiB";
    if (memchr(line, '\r', size))
        return "a carriage return inside a key; lines must end with LF or CRLF";

    const creel_key key = creel_bytes(line, size);
    const creel_status status = creel_cache_get(cache, key, NULL);
    check(status == CREEL_NOT_FOUND ? creel_cache_put(cache, key, NULL) : status);
    return NULL;
}

/* Returns false, having said why, if the trace could not be read to its end. */
static bool replay(creel_cache *cache, const char *name)
{
    FILE *input = open_input(name);
    if (!input)
        return false;

    char *line = NULL;
    size_t room = 0;
    ssize_t length;
    for (uint64_t number = 1; (length = getline(&line, &room, input)) >= 0; number++) {
        size_t size = (size_t)length;
        if (number == 1 && !accept_text(name, line, &size))
            break;
        const char *problem = request(cache, line, size);
        if (problem) {
            print_escaped(stderr, name);
            fprintf(stderr, ":%" PRIu64 ": %s\n", number, problem);
            break;
        }
    }
    if (length < 0 && !feof(input) && !ferror(input))
        die(CREEL_NO_MEMORY); /* getline's only other failure */
    free(line);
    return close_input(input, name) && length < 0;
}

static void report(creel_cache *cache)
{
    creel_cache_stats stats;
    check(creel_cache_get_stats(cache, &stats));
    const uint64_t requests = stats.hits + stats.misses;
    printf("hits\t%" PRIu64 "\nmisses\t%" PRIu64 "\nratio\t%.2f%%\n", stats.hits, stats.misses,
           requests ? 100.0 * (double)stats.hits / (double)requests : 0.0);
    check_output();
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"capacity", required_argument, NULL, 'c'},
                                            {"policy", required_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    creel_cache_options settings = {.policy = CREEL_LRU};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'c')
            settings.capacity = parse_number("--capacity", optarg, 1, SIZE_MAX);
        else if (option == 'p')
            settings.policy = parse_policy(optarg);
        else
            usage(option, help);
    }
    if (settings.capacity == 0 || argc - optind > 1)
        usage('?', help);

    /* Values of size 0 make the cache a set of keys. */
    creel_cache *cache;
    check(creel_cache_create(&cache, &(creel_type){.size = 0}, &settings));
    const bool complete = replay(cache, optind < argc ? argv[optind] : "-");
    if (complete)
        report(cache);
    creel_cache_destroy(cache);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
