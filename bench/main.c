/* The benchmark: creel beside its peers, on the rows in row.c. */
#include "report.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_WORDS "/usr/share/dictd/gcide.dict.dz"
/* Set for the second half of a run, which is confined to one core. */
#define CONFINED "CREEL_BENCH_CONFINED"

static const char usage[] =
    "usage: creel-bench [OPTION...] [FILTER...]\n"
    "Runs the rows whose names contain any FILTER, or all of them.\n"
    "  --list               name the rows and the contenders\n"
    "  --mode=MODE          only usual, one-thread or one-core; may be repeated\n"
    "  --contenders=LIST    only these, as shell patterns with commas between: 'creel*,apr'\n"
    "  --threads=N          for rows that name no number of their own (2)\n"
    "  --repetitions=N      of each contender (15, but 1 for memory, pause and expiry)\n"
    "  --milliseconds=N     for each repetition (80)\n"
    "  --wait=SECONDS       let each row spend this long repeating rounds that a busy host disturbed\n"
    "  --words=FILE         text for the counter, plain or gzip (" DEFAULT_WORDS ")\n"
    "  --csv=FILE           write the results there too\n"
    "  --smoke              tiny sizes, to check results; the figures mean nothing\n";

struct request {
    struct settings settings;
    unsigned modes; /* a bit for each */
    const char *csv_path;
    char *const *filters; /* ends with NULL */
    bool confined;
};

static size_t parse_count(const char *option, size_t max)
{
    char *end;
    long long count = strtoll(optarg, &end, 10);
    if (*end || count < 1 || (size_t)count > max)
        fail("--%s takes a number from 1 to %zu", option, max);
    return (size_t)count;
}

static unsigned parse_mode(void)
{
    for (unsigned mode = 0; mode < MODE_COUNT; mode++)
        if (strcmp(optarg, mode_names[mode]) == 0)
            return 1U << mode;
    fail("--mode takes usual, one-thread or one-core");
}

static void list(void)
{
    for (size_t i = 0; i < row_count; i++) {
        printf("%-26s %s\n", rows[i].name, rows[i].title);
    }
    const struct contender *contender;
    printf("\ncontenders:");
    for (size_t i = 0; (contender = contender_at(i)); i++) {
        size_t first = 0;
        while (strcmp(contender_at(first)->name, contender->name) != 0)
            first++;
        if (first == i)
            printf(" %s", contender->name);
    }
    putchar('\n');
}

static void apply_option(struct request *request, int option)
{
    struct settings *settings = &request->settings;
    switch (option) {
    case 'm':
        request->modes |= parse_mode();
        break;
    case 'c':
        settings->contenders = optarg;
        break;
    case 't':
        settings->threads = parse_count("threads", MAX_THREADS);
        break;
    case 'r':
        settings->repetitions = parse_count("repetitions", MAX_REPETITIONS);
        break;
    case 'd':
        settings->duration = (int64_t)parse_count("milliseconds", 10000) * CREEL_MILLISECOND;
        break;
    case 'q':
        settings->wait = (int64_t)parse_count("wait", 3600) * CREEL_SECOND;
        break;
    case 'w':
        if (access(optarg, R_OK) != 0)
            fail("--words: %s", strerror(errno));
        settings->words_path = optarg;
        break;
    case 'o':
        request->csv_path = optarg;
        break;
    case 's':
        settings->smoke = true;
        break;
    case 'l':
        list();
        exit(EXIT_SUCCESS);
    case 'h':
        printf("%s", usage);
        exit(EXIT_SUCCESS);
    default:
        fail("try --help");
    }
}

static struct request parse_request(int argc, char **argv)
{
    static const struct option options[] = {
        {"mode", required_argument, NULL, 'm'},
        {"contenders", required_argument, NULL, 'c'},
        {"threads", required_argument, NULL, 't'},
        {"repetitions", required_argument, NULL, 'r'},
        {"milliseconds", required_argument, NULL, 'd'},
        {"wait", required_argument, NULL, 'q'},
        {"words", required_argument, NULL, 'w'},
        {"csv", required_argument, NULL, 'o'},
        {"smoke", no_argument, NULL, 's'},
        {"list", no_argument, NULL, 'l'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {.settings = {.threads = 2, .contenders = "*", .words_path = DEFAULT_WORDS},
                              .confined = getenv(CONFINED) != NULL};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        apply_option(&request, option);
    request.filters = argv + optind;
    if (request.modes == 0)
        request.modes = (1U << MODE_COUNT) - 1;
    if (request.settings.duration == 0)
        request.settings.duration = (request.settings.smoke ? 2 : 80) * CREEL_MILLISECOND;
    return request;
}

static void check_names(const struct request *request)
{
    for (char *const *filter = request->filters; *filter; filter++) {
        size_t i = 0;
        while (i < row_count && !strstr(rows[i].name, *filter))
            i++;
        if (i == row_count)
            fail("filter %td matches no row; try --list", filter - request->filters + 1);
    }
    for (size_t i = 0; contender_at(i); i++)
        if (contender_matches(contender_at(i), request->settings.contenders))
            return;
    fail("--contenders matches nothing; try --list");
}

static bool is_wanted(const struct request *request, const struct row *row, enum mode mode)
{
    bool named = !request->filters[0];
    for (char *const *filter = request->filters; *filter; filter++)
        named = named || strstr(row->name, *filter);
    return named && (request->modes & 1U << mode) && (mode == USUAL || row->scope == EVERY_MODE);
}

static const char *reason_to_skip(const struct row *row, const struct settings *settings)
{
    if (row->scope == TWO_CPUS && team_cpu_count() < 2)
        return "it needs two CPUs";
    if (row->scope == MANY_THREADS && settings->threads <= 2)
        return "it needs --threads above 2";
    if (row->workload == &count_words && access(settings->words_path, R_OK) != 0)
        return "it needs Debian's dict-gcide, or --words";
    return NULL;
}

static size_t count_wanted(const struct request *request, enum mode mode)
{
    size_t count = 0;
    for (size_t i = 0; i < row_count; i++)
        count += is_wanted(request, &rows[i], mode);
    return count;
}

static void run_mode(const struct request *request, enum mode mode, FILE *csv)
{
    size_t started = 0;
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (!is_wanted(request, row, mode))
            continue;
        const char *reason = reason_to_skip(row, &request->settings);
        fprintf(stderr, "[%s %zu/%zu] %s%s%s\n", mode_names[mode], ++started, count_wanted(request, mode),
                row->name, reason ? " is skipped: " : "", reason ? reason : "");
        if (reason)
            continue;
        struct result result;
        run_row(row, mode, &request->settings, &result);
        report_result(&result, csv);
    }
}

/* creel reads the affinity mask as it is loaded, so narrowing the mask is not enough. */
static _Noreturn void restart_on_one_core(char **argv)
{
    team_confine_to_one_cpu();
    CHECK(setenv(CONFINED, "1", 1) == 0);
    execvp(argv[0], argv);
    fail("cannot restart on one core: %s", strerror(errno));
}

int main(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    check_names(&request);
    FILE *csv = request.csv_path ? fopen(request.csv_path, request.confined ? "ae" : "we") : NULL;
    if (request.csv_path && !csv)
        fail("--csv: %s", strerror(errno));

    if (request.confined) {
        run_mode(&request, ONE_CORE, csv);
        return EXIT_SUCCESS;
    }
    report_heading(csv);
    run_mode(&request, USUAL, csv);
    run_mode(&request, ONE_THREAD, csv);
    if (count_wanted(&request, ONE_CORE) > 0)
        restart_on_one_core(argv);
    return EXIT_SUCCESS;
}
