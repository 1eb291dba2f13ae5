#include "report.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>

#define COLUMNS                                                                                              \
    "role,row,title,contender,setting,version,variant,threads,size,rounds,unit,median,spread,ratio,"         \
    "ratio_spread,at_least,aim,least_share,most_share,aside,aside_unit,stolen"

static const char *const role_names[] = {"subject", "yardstick", "best", "peer"};
static const char *const variant_names[] = {"usual", "tenfold", "one-thread"};

static FILE *csv;
static struct {
    FILE *stream;
    char *text;
    size_t size;
} misses;

static void write_text(const char *text)
{
    fputs(",\"", csv);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', csv);
        fputc(*text, csv);
    }
    fputc('"', csv);
}

/* A line that holds no reading. */
static void write_note(const char *role, const char *name, const char *text)
{
    if (!csv)
        return;
    fputs(role, csv);
    write_text(name);
    write_text(text);
    fputc('\n', csv);
}

static void read_cpu_name(char name[static 80])
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    while (file && fgets(line, sizeof line, file) && sscanf(line, "model name : %79[^\n]", name) != 1)
        continue;
    if (file)
        fclose(file);
}

void report_begin(const struct settings *settings, const char *csv_path)
{
    misses.stream = open_memstream(&misses.text, &misses.size);
    CHECK(misses.stream);
    csv = csv_path ? fopen(csv_path, "we") : NULL;
    if (csv_path && !csv)
        fail("--csv: %s", strerror(errno));
    if (csv)
        fputs(COLUMNS "\n", csv);

    char cpu[80] = "an unnamed processor";
    char machine[256];
    read_cpu_name(cpu);
#ifdef __clang__
    const char *compiler = "Clang " VERSION_OF(__clang_major__, __clang_minor__, __clang_patchlevel__);
#else
    const char *compiler = "GCC " __VERSION__;
#endif
    snprintf(machine, sizeof machine, "%s, %zu CPUs, glibc %s, %s", cpu, team_cpu_count(),
             gnu_get_libc_version(), compiler);
    printf("%s. A ratio above 1 means that creel is better; * marks the best peer.\n", machine);
    write_note("machine", "", machine);
    if (settings->smoke) {
        puts("This is a smoke test: its figures and verdicts mean nothing.");
        write_note("smoke", "", "");
    }
    if (settings->size || settings->work_ns || settings->only)
        write_note("altered", "", "");
    for (const struct program *program = programs; program < programs + program_count; program++)
        if (!program->is_present)
            write_note("missing", program->name, program->source);
}

struct goals {
    double at_least, aim;
};

static struct goals goals_of(const struct entrant *entrant)
{
    if (entrant->role == BEST_PEER && entrant->variant != TENFOLD)
        return (struct goals){entrant->group->at_least, entrant->group->aim};
    return (struct goals){0};
}

static const char *name_of(const struct entrant *entrant)
{
    return entrant->role == YARDSTICK ? "yardstick" : entrant->offer->name;
}

static void write_entrant(const struct result *result, const struct entrant *entrant)
{
    const struct row *row = result->row;
    const struct order *order = &entrant->order;
    struct goals goals = goals_of(entrant);
    fputs(role_names[entrant->role], csv);
    write_text(row->name);
    write_text(row->title);
    write_text(name_of(entrant));
    write_text(entrant->offer->setting);
    write_text(entrant->program->roster.version);
    fprintf(csv, ",%s,%zu,%zu,%zu,%s,%g,%.1f,%g,%.1f,%g,%g,%.1f,%.1f,%g,%s,%.1f\n",
            variant_names[entrant->variant], order->threads, order->size, entrant->rounds,
            row->workload->unit, entrant->value.median, entrant->value.spread, entrant->ratio.median,
            entrant->ratio.spread, goals.at_least, goals.aim, entrant->least_share, entrant->most_share,
            entrant->aside, row->workload->aside ? row->workload->aside : "", result->stolen);
}

static void print_verdict(const struct row *row, const struct entrant *entrant)
{
    struct goals goals = goals_of(entrant);
    double ratio = entrant->ratio.median;
    if (goals.at_least == 0 || ratio == 0)
        return;
    printf("  at least %g", goals.at_least);
    if (goals.aim != 0)
        printf(", aim %g", goals.aim);
    printf(": %s", ratio < goals.at_least ? "MISSED" : "met");
    if (ratio < goals.at_least)
        fprintf(misses.stream, "missed: %s%s is %.2f times %s, not %g\n", row->name,
                entrant->variant == ONE_THREAD ? " with one thread" : "", ratio, name_of(entrant),
                goals.at_least);
}

static void print_entrant(const struct row *row, const struct entrant *entrant)
{
    static const char *const prefixes[] = {"", "10 x size: ", "1 thread: "};
    char label[3 * NAME_SIZE];
    snprintf(label, sizeof label, "%s%s%s%s", prefixes[entrant->variant], name_of(entrant),
             *entrant->offer->setting ? "/" : "", entrant->offer->setting);
    printf("%c %-42s", entrant->role == BEST_PEER ? '*' : ' ', label);
    if (entrant->rounds == 0) {
        puts(" cannot do this");
        return;
    }
    printf(" %8.2f ±%2.0f%%", entrant->value.median, entrant->value.spread);
    if (entrant->ratio.median != 0)
        printf("  %-5s %5.2f ±%2.0f%%", entrant->role == SUBJECT ? "cost" : "ratio", entrant->ratio.median,
               entrant->ratio.spread);
    else
        printf("%18s", "");
    if (entrant->most_share != 0 && entrant->order.threads > 1)
        printf("  shares %3.0f-%3.0f%%", entrant->least_share, entrant->most_share);
    if (row->workload->aside)
        printf("  %.1f %s", entrant->aside, row->workload->aside);
    if (entrant->only_in_heats)
        printf("  (heats only)");
    print_verdict(row, entrant);
    putchar('\n');
}

static void print_missing(const struct row *row)
{
    for (const struct program *program = programs; program < programs + program_count; program++)
        for (size_t i = 0; i < MAX_GROUPS; i++)
            if (!program->is_present && row->groups[i].peers && strstr(row->groups[i].peers, program->name))
                printf("  %-42s is missing\n", program->name);
}

void report_row(const struct result *result)
{
    const struct row *row = result->row;
    printf("\n%s: %s, in %s\n", row->name, row->title, row->workload->unit);
    for (const struct entrant *entrant = result->entrants; entrant < result->entrants + result->count;
         entrant++) {
        print_entrant(row, entrant);
        if (csv && entrant->rounds > 0)
            write_entrant(result, entrant);
    }
    print_missing(row);
    if (result->stolen >= TOO_MUCH_STOLEN)
        printf("  The host withheld %.0f%% of the CPU time; see --wait.\n", result->stolen);
    fflush(NULL);
}

void report_skipped(const struct row *row, const char *reason)
{
    fprintf(misses.stream, "skipped: %s, because %s\n", row->name, reason);
    write_note("skipped", row->name, reason);
}

void report_end(void)
{
    CHECK(fclose(misses.stream) == 0);
    printf("\n%s", misses.text);
    free(misses.text);
    for (const struct program *program = programs; program < programs + program_count; program++)
        if (!program->is_present)
            printf("missing: %s (%s)\n", program->name, program->source);
    if (csv && (ferror(csv) || fclose(csv) != 0))
        fail("--csv: cannot write the file");
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the results");
}
