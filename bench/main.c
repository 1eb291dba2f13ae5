/* The benchmark: creel beside its peers, on the rows in row.c. docs/performance.md gives the method. */
#include "report.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_WORDS "/usr/share/dictd/gcide.dict.dz"

static const char usage[] =
    "usage: creel-bench [OPTION...] [ROW...]\n"
    "Runs the rows named, or else every row of speed. A ROW that is no row's whole name stands for all\n"
    "whose names start with it.\n"
    "  --list               name the rows and the contenders\n"
    "  --speed, --crowd, --stalls, --bytes\n"
    "                       run every row of that kind too\n"
    "  --yardstick=FILE     compare with another build's libcreel.so too\n"
    "  --quick              leave out the runs with one thread and at ten times the size\n"
    "  --only=LIST          only these contenders, as for a profiler: 'creel', 'yardstick,rocksdb-lru/16*'\n"
    "  --rounds=N           (15, but 5 for a crowd, and 1 for stalls and bytes)\n"
    "  --milliseconds=N     for each reading (20)\n"
    "  --threads=N          for rows that name no number of their own (2)\n"
    "  --size=N             instead of each row's own\n"
    "  --work=NS            between calls, instead of each row's own\n"
    "  --wait=SECONDS       let each row spend this long repeating rounds that a busy host disturbed\n"
    "  --words=FILE         text for the counter, plain or gzip (" DEFAULT_WORDS ")\n"
    "  --csv=FILE           write the results there too, for render.py\n"
    "  --smoke              tiny sizes, to check results; the figures mean nothing\n";

struct request {
    struct settings settings;
    struct program yardstick;
    bool suites[SUITE_COUNT];
    bool lists;
    const char *csv_path;
    char *const *names; /* ends with NULL */
};

static size_t parse_count(const char *option, size_t max)
{
    char *end;
    long long count = strtoll(optarg, &end, 10);
    if (*end || count < 1 || (size_t)count > max)
        fail("--%s takes a number from 1 to %zu", option, max);
    return (size_t)count;
}

/* Made absolute, because dlopen would search the system's folders for a bare name. */
static const char *parse_path(const char *option)
{
    const char *path = realpath(optarg, NULL);
    if (!path)
        fail("--%s: %s", option, strerror(errno));
    return path;
}

static void apply_option(struct request *request, int option)
{
    struct settings *settings = &request->settings;
    switch (option) {
    case SPEED:
    case CROWD:
    case STALLS:
    case BYTES:
        request->suites[option] = true;
        break;
    case 'y':
        request->yardstick = (struct program){"creel", .argument = parse_path("yardstick")};
        settings->yardstick = &request->yardstick;
        break;
    case 'q':
        settings->quick = true;
        break;
    case 'o':
        settings->only = optarg;
        break;
    case 'r':
        settings->rounds = parse_count("rounds", MAX_ROUNDS);
        break;
    case 'm':
        settings->duration = (int64_t)parse_count("milliseconds", 60000) * MILLISECOND;
        break;
    case 't':
        settings->threads = parse_count("threads", MAX_THREADS);
        break;
    case 'n':
        settings->size = parse_count("size", 40000000);
        break;
    case 'k':
        settings->work_ns = (int64_t)parse_count("work", 10000);
        break;
    case 'a':
        settings->wait = (int64_t)parse_count("wait", 3600) * SECOND;
        break;
    case 'w':
        settings->words_path = parse_path("words");
        break;
    case 'c':
        request->csv_path = optarg;
        break;
    case 's':
        settings->smoke = true;
        break;
    case 'l':
        request->lists = true;
        break;
    case 'h':
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    default:
        fail("try --help");
    }
}

static void parse_request(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"speed", no_argument, NULL, SPEED},
        {"stalls", no_argument, NULL, STALLS},
        {"bytes", no_argument, NULL, BYTES},
        {"yardstick", required_argument, NULL, 'y'},
        {"quick", no_argument, NULL, 'q'},
        {"only", required_argument, NULL, 'o'},
        {"rounds", required_argument, NULL, 'r'},
        {"milliseconds", required_argument, NULL, 'm'},
        {"threads", required_argument, NULL, 't'},
        {"size", required_argument, NULL, 'n'},
        {"work", required_argument, NULL, 'k'},
        {"wait", required_argument, NULL, 'a'},
        {"words", required_argument, NULL, 'w'},
        {"csv", required_argument, NULL, 'c'},
        {"smoke", no_argument, NULL, 's'},
        {"list", no_argument, NULL, 'l'},
        {"crowd", no_argument, NULL, CROWD},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    request->settings = (struct settings){.threads = 2, .words_path = DEFAULT_WORDS};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        apply_option(request, option);
    request->names = argv + optind;
    if (!*request->names && !request->suites[CROWD] && !request->suites[STALLS] && !request->suites[BYTES])
        request->suites[SPEED] = true;
    if (request->settings.duration == 0)
        request->settings.duration = (request->settings.smoke ? 1 : 20) * MILLISECOND;
}

static void list(void)
{
    for (const struct row *row = rows; row < rows + row_count; row++)
        printf("%-40s %s\n", row->name, row->workload->suite == SPEED ? row->title : "");
    putchar('\n');
    for (const struct program *program = programs; program < programs + program_count; program++) {
        if (!program->is_present)
            printf("%s is missing (%s)\n", program->name, program->source);
        const struct offer *offers = program->roster.offers;
        for (const struct offer *offer = offers; offer < offers + program->roster.count; offer++) {
            const struct offer *first = offers;
            while (strcmp(first->name, offer->name) != 0 || strcmp(first->setting, offer->setting) != 0)
                first++;
            if (first == offer)
                printf("%s%s%s\n", offer->name, *offer->setting ? "/" : "", offer->setting);
        }
    }
}

/* Marks the row with this name, or else those whose names start with it. False if there is none. */
static bool choose_named(bool *chosen, const char *name)
{
    for (size_t i = 0; i < row_count; i++)
        if (strcmp(rows[i].name, name) == 0)
            return chosen[i] = true;
    bool found = false;
    for (size_t i = 0; i < row_count; i++)
        if (strncmp(rows[i].name, name, strlen(name)) == 0)
            found = chosen[i] = true;
    return found;
}

static void run(const struct request *request)
{
    bool *chosen = allocate_apart(row_count * sizeof *chosen);
    for (char *const *name = request->names; *name; name++)
        if (!choose_named(chosen, *name))
            fail("name %td matches no row; try --list", name - request->names + 1);

    static struct result result;
    const struct settings *settings = &request->settings;
    size_t entrants = 0;
    report_begin(settings, request->csv_path);
    for (const struct row *row = rows; row < rows + row_count; row++) {
        if (!chosen[row - rows] && !request->suites[row->workload->suite])
            continue;
        if (row->workload == &count_words && access(settings->words_path, R_OK) != 0) {
            report_skipped(row, "it needs dict-gcide, or --words");
            continue;
        }
        run_row(row, settings, &result);
        if (result.count > 0)
            report_row(&result);
        entrants += result.count;
    }
    report_end();
    free(chosen);
    if (entrants == 0)
        fail("nothing ran; try --list");
}

int main(int argc, char **argv)
{
    static struct request request;
    parse_request(&request, argc, argv);
    for (size_t i = 0; i < program_count; i++)
        program_find(&programs[i]);
    if (!programs[0].is_present)
        fail("creel's own program is missing: make bench-programs");
    if (request.settings.yardstick)
        program_find(&request.yardstick);
    if (request.lists)
        list();
    else
        run(&request);
    return EXIT_SUCCESS;
}
