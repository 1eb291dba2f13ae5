/* A name resolver's cache, in front of a slow source. However many clients want a name at once, the source is
 * asked once. Each answer sets its own lifetime, "no such name" is cached too, and a failure is not. */
#include "support.h"

#include <creel.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char help[] = "resolver [--clients N] [--bytes N] NAME|+SECONDS...\n"
                           "Has every client look up each name at once; +SECONDS moves the clock on.\n"
                           "The source knows www.example, mail.example and cdn.example, and fails on\n"
                           "broken.example.\n"
                           "  --clients N  threads (default 8)\n"
                           "  --bytes N    the cache's capacity (default 65536)";

enum { NO_SUCH_NAME_SECONDS = 30 };

/* The stand-in for a name server. */
static const struct record {
    const char *name;
    int64_t seconds;
    const char *addresses; /* NULL: the server fails */
} zone[] = {
    {"www.example", 300, "192.0.2.1"},
    {"mail.example", 3600, "192.0.2.25 192.0.2.26"},
    {"cdn.example", 60, "198.51.100.1 198.51.100.2 203.0.113.1 203.0.113.2"},
    {"broken.example", 0, NULL},
};

static struct record ask_server(const char *name)
{
    nanosleep(&(struct timespec){.tv_nsec = 20 * CREEL_MILLISECOND}, NULL);
    for (size_t i = 0; i < sizeof zone / sizeof zone[0]; i++) {
        if (strcmp(zone[i].name, name) == 0)
            return zone[i];
    }
    return (struct record){name, NO_SUCH_NAME_SECONDS, "no such name"};
}

/* An answer is a string in a box, so clients share it, and it outlives its eviction. */
CREEL_DEFINE_CACHE(answer_cache, char *);

struct resolver {
    answer_cache *answers;
    const char *name; /* these two change only while no client runs */
    int64_t skipped_ns;
};

static creel_status load_answer(creel_key name, char **answer, creel_load *load, void *ctx)
{
    (void)ctx;
    const struct record record = ask_server(name.data);
    if (!record.addresses)
        return CREEL_FAILED;

    const size_t size = strlen(record.addresses) + 1;
    *answer = creel_box_new(size, NULL);
    if (!*answer)
        return CREEL_NO_MEMORY;
    memcpy(*answer, record.addresses, size);
    load->ttl = creel_ns(record.seconds * CREEL_SECOND);
    return CREEL_OK;
}

static size_t weigh_answer(creel_key name, const void *answer, void *ctx)
{
    (void)ctx;
    return name.size + creel_box_size(*(char *const *)answer);
}

static int64_t read_clock(void *ctx)
{
    const struct resolver *resolver = ctx;
    return creel_now() + resolver->skipped_ns;
}

/* Returns a box for the caller to release, or NULL if the source failed. */
static void *look_up(void *ctx)
{
    const struct resolver *resolver = ctx;
    char *answer = NULL;
    const creel_status status = answer_cache_get_or_load(resolver->answers, creel_str(resolver->name),
                                                         &answer, load_answer, NULL, CREEL_FOREVER);
    if (status != CREEL_FAILED)
        check(status);
    return answer;
}

static uint64_t count_queries(const struct resolver *resolver)
{
    creel_cache_stats stats;
    check(answer_cache_get_stats(resolver->answers, &stats));
    return stats.loads;
}

/* Prints the name, its answer, and how many clients got one from how many queries. */
static bool resolve(struct resolver *resolver, const char *name, size_t count)
{
    const uint64_t queries_before = count_queries(resolver);
    resolver->name = name;
    const struct threads clients = start_threads(count, look_up, resolver);

    print_escaped(stdout, name);
    size_t answered = 0;
    for (size_t i = 0; i < count; i++) {
        void *answer;
        pthread_join(clients.ids[i], &answer);
        if (answer && answered++ == 0)
            printf("\t%s", (const char *)answer);
        creel_box_release(answer);
    }
    free(clients.ids);
    printf("%s\tanswered %zu, asked %" PRIu64 "\n", answered ? "" : "\tserver failure", answered,
           count_queries(resolver) - queries_before);
    return answered == count;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"clients", required_argument, NULL, 'c'},
                                            {"bytes", required_argument, NULL, 'b'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct resolver resolver = {0};
    creel_cache_options settings = {.capacity = 65536,
                                    .policy = CREEL_ADAPTIVE,
                                    .weigh = weigh_answer,
                                    .now = read_clock,
                                    .ctx = &resolver};
    size_t clients = 8;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'c')
            clients = parse_number("--clients", optarg, 1, MAX_THREADS);
        else if (option == 'b')
            settings.capacity = parse_number("--bytes", optarg, 1, SIZE_MAX);
        else
            usage(option, help);
    }
    if (optind == argc)
        usage('?', help);

    check(answer_cache_create_with_type(&resolver.answers, &creel_type_box, &settings));
    bool resolved = true;
    for (int i = optind; i < argc; i++) {
        if (argv[i][0] == '+')
            resolver.skipped_ns += (int64_t)parse_number("+SECONDS", argv[i] + 1, 0, 7200) * CREEL_SECOND;
        else
            resolved &= resolve(&resolver, argv[i], clients);
    }
    answer_cache_destroy(resolver.answers);
    check_output();
    return resolved ? EXIT_SUCCESS : EXIT_FAILURE;
}
