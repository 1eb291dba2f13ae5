/* A name resolver's cache, in front of a slow source. However many clients want a name at once, the source is
 * asked once. Each answer sets its own lifetime, "no such name" is cached too, and a failure is not.
 * Answers can be refreshed on a pool, so clients keep getting them while the source fails or hangs. */
#include "support.h"

#include <creel.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char help[] = "resolver [--clients N] [--bytes N] [--refresh SECONDS] NAME|COMMAND...\n"
                           "Has every client look up each name at once. The source knows www.example,\n"
                           "mail.example and cdn.example, and fails on broken.example.\n"
                           "  --clients N        threads (default 8)\n"
                           "  --bytes N          the cache's capacity (default 65536)\n"
                           "  --refresh SECONDS  refresh answers of this age in the background\n"
                           "Commands:\n"
                           "  +SECONDS           moves the clock on\n"
                           "  @down, @hang, @up  make the source fail, hang or work\n"
                           "  @flush=ZONE        forgets ZONE and the names under it";

enum { NO_SUCH_NAME_SECONDS = 30, RETRY_SECONDS = 30, REFRESHERS = 4 };

/* The stand-in for a name server. */
static const struct record {
    const char *name;
    int64_t seconds;
    const char *addresses; /* NULL: the server fails */
} records[] = {
    {"www.example", 300, "192.0.2.1"},
    {"mail.example", 3600, "192.0.2.25 192.0.2.26"},
    {"cdn.example", 60, "198.51.100.1 198.51.100.2 203.0.113.1 203.0.113.2"},
    {"broken.example", 0, NULL},
};

/* An answer is a string in a box, so clients share it, and it outlives its eviction. */
CREEL_DEFINE_CACHE(answer_cache, char *);

struct resolver {
    answer_cache *answers;
    creel_pool *refreshers;
    const char *name; /* changes only while no client runs */
    _Atomic int64_t skipped_ns;

    creel_event *responding; /* clear while the server hangs */
    atomic_bool is_down;
    _Atomic uint64_t client_queries;
};

static creel_status ask_server(struct resolver *resolver, const char *name, creel_timeout patience,
                               struct record *record)
{
    nanosleep(&(struct timespec){.tv_nsec = 20 * CREEL_MILLISECOND}, NULL);
    const creel_status status = creel_event_wait(resolver->responding, patience);
    if (status != CREEL_OK)
        return status;
    *record = (struct record){name, NO_SUCH_NAME_SECONDS, "no such name"};
    for (size_t i = 0; i < sizeof records / sizeof records[0]; i++) {
        if (strcmp(records[i].name, name) == 0)
            *record = records[i];
    }
    return record->addresses && !resolver->is_down ? CREEL_OK : CREEL_FAILED;
}

static creel_status fetch_answer(struct resolver *resolver, creel_key name, char **answer, creel_load *load,
                                 creel_timeout patience)
{
    struct record record;
    const creel_status status = ask_server(resolver, name.data, patience, &record);
    if (status != CREEL_OK)
        return status;

    const size_t size = strlen(record.addresses) + 1;
    *answer = creel_box_new(size, NULL);
    if (!*answer)
        return CREEL_NO_MEMORY;
    memcpy(*answer, record.addresses, size);
    load->ttl = creel_ns(record.seconds * CREEL_SECOND);
    return CREEL_OK;
}

/* A client is waiting for this one, so it gives up on a server that hangs. */
static creel_status load_answer(creel_key name, char **answer, creel_load *load, void *ctx)
{
    struct resolver *resolver = ctx;
    resolver->client_queries++;
    return fetch_answer(resolver, name, answer, load, creel_ms(200));
}

/* Nobody waits for this one. If it hangs, the cache starts another, and stops them all when it is destroyed.
 */
static creel_status reload_answer(creel_key name, void *answer, creel_load *load, void *resolver)
{
    return fetch_answer(resolver, name, answer, load, CREEL_FOREVER);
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
    struct resolver *resolver = ctx;
    char *answer = NULL;
    const creel_status status = answer_cache_get_or_load(resolver->answers, creel_str(resolver->name),
                                                         &answer, load_answer, resolver, CREEL_FOREVER);
    if (status != CREEL_FAILED && status != CREEL_TIMEOUT)
        check(status);
    return answer;
}

static uint64_t count_queries(const struct resolver *resolver)
{
    creel_pool_stats stats;
    check(creel_pool_get_stats(resolver->refreshers, &stats));
    return resolver->client_queries + stats.submitted;
}

static bool is_in_zone(creel_key name, char *const *answer, void *zone)
{
    (void)answer;
    const size_t size = strlen(zone);
    if (name.size < size)
        return false;
    const char *tail = (const char *)name.data + name.size - size;
    return strcmp(tail, zone) == 0 && (name.size == size || tail[-1] == '.');
}

static void flush_zone(const struct resolver *resolver, char *zone)
{
    size_t flushed;
    check(answer_cache_remove_if(resolver->answers, is_in_zone, zone, &flushed));
    print_escaped(stdout, zone);
    printf("\tflushed %zu\n", flushed);
}

static void run_command(struct resolver *resolver, char *command)
{
    static const char flush[] = "@flush=";
    if (command[0] == '+') {
        resolver->skipped_ns += (int64_t)parse_number("+SECONDS", command + 1, 0, 7200) * CREEL_SECOND;
    } else if (strncmp(command, flush, strlen(flush)) == 0) {
        flush_zone(resolver, command + strlen(flush));
    } else if (strcmp(command, "@hang") == 0) {
        creel_event_clear(resolver->responding);
    } else if (strcmp(command, "@up") == 0 || strcmp(command, "@down") == 0) {
        resolver->is_down = strcmp(command, "@down") == 0;
        creel_event_set(resolver->responding);
    } else {
        complain(command, "not a command; they are @down, @hang, @up and @flush=ZONE");
        exit(EXIT_USAGE);
    }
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
                                            {"refresh", required_argument, NULL, 'r'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct resolver resolver = {0};
    creel_cache_options settings = {.capacity = 65536,
                                    .policy = CREEL_ADAPTIVE,
                                    .weigh = weigh_answer,
                                    .now = read_clock,
                                    .ctx = &resolver,
                                    .retry_ns = RETRY_SECONDS * CREEL_SECOND,
                                    .load_limit_ns = RETRY_SECONDS * CREEL_SECOND,
                                    .reload = reload_answer};
    size_t clients = 8;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'c')
            clients = parse_number("--clients", optarg, 1, MAX_THREADS);
        else if (option == 'b')
            settings.capacity = parse_number("--bytes", optarg, 1, SIZE_MAX);
        else if (option == 'r')
            settings.refresh_ns = (int64_t)parse_number("--refresh", optarg, 1, 7200) * CREEL_SECOND;
        else
            usage(option, help);
    }
    if (optind == argc)
        usage('?', help);

    check(creel_event_create(&resolver.responding));
    creel_event_set(resolver.responding);
    check(creel_pool_create(&resolver.refreshers,
                            &(creel_pool_options){.threads = REFRESHERS, .capacity = 64}));
    settings.pool = resolver.refreshers;
    check(answer_cache_create_with_type(&resolver.answers, &creel_type_box, &settings));
    bool resolved = true;
    for (int i = optind; i < argc; i++) {
        if (argv[i][0] == '+' || argv[i][0] == '@')
            run_command(&resolver, argv[i]);
        else
            resolved &= resolve(&resolver, argv[i], clients);
        /* A server would not wait here. This makes each step's output independent of the last one's speed. */
        if (creel_event_is_set(resolver.responding))
            check(creel_pool_join(resolver.refreshers, CREEL_FOREVER));
    }
    answer_cache_destroy(resolver.answers);
    creel_pool_destroy(resolver.refreshers);
    creel_event_destroy(resolver.responding);
    check_output();
    return resolved ? EXIT_SUCCESS : EXIT_FAILURE;
}
