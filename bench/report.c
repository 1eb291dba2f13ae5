#include "report.h"

#include <errno.h>
#include <math.h>

/* How many times better `ours` did than `theirs`, whichever way the unit runs. */
static double advantage(const struct result *result, const struct entrant *ours, const struct entrant *theirs)
{
    if (ours->median == theirs->median) /* two idle queues both use no CPU time at all */
        return 1;
    return result->row->workload->lower_is_better ? theirs->median / ours->median
                                                  : ours->median / theirs->median;
}

static bool is_best_rival(const struct result *result, const struct entrant *entrant)
{
    const struct entrant *best = NULL;
    for (const struct entrant *other = result->entrants; other < result->entrants + result->count; other++)
        if (other->rivalry == entrant->rivalry && (!best || advantage(result, other, best) > 1))
            best = other;
    return result->subject && entrant->rivalry && best == entrant;
}

/* Half the interquartile range, as a percentage of the median. */
static double spread(const struct entrant *entrant)
{
    double range = entrant->upper_quartile - entrant->lower_quartile;
    return entrant->median > 0 ? 50 * range / entrant->median : 0;
}

static int decimals_for(double value)
{
    return (fabs(value) < 100) + (fabs(value) < 10);
}

static void print_entrant(const struct result *result, const struct entrant *entrant)
{
    const struct workload *workload = result->row->workload;
    printf("  %-24s %9.*f %-11s", entrant->contender->name, decimals_for(entrant->median), entrant->median,
           workload->unit);
    if (result->repetitions > 1)
        printf(" ±%3.0f%%", spread(entrant));
    if (workload->aside)
        printf(" %8.*f %s", decimals_for(entrant->aside), entrant->aside, workload->aside);
    if (is_best_rival(result, entrant)) {
        double ratio = advantage(result, result->subject, entrant);
        double goal = entrant->rivalry->goal;
        printf("   ratio %.2f", ratio);
        if (goal > 0)
            printf(", goal %.2g %s", goal, ratio >= goal ? "met" : "MISSED");
    }
    putchar('\n');
}

static const char *role_of(const struct result *result, const struct entrant *entrant)
{
    if (entrant == result->subject)
        return "subject";
    return is_best_rival(result, entrant) ? "best" : "other";
}

static void write_entrant(FILE *csv, const struct result *result, const struct entrant *entrant)
{
    const struct workload *workload = result->row->workload;
    fprintf(csv, "%s,\"%s\",%s,%zu,%s,%zu,%s,%s,%s,%.6g,%.6g,%.6g,%.3g,", result->row->name,
            result->row->title, mode_names[result->mode], team_cpu_count(), result->threads,
            result->repetitions, entrant->contender->name, role_of(result, entrant), workload->unit,
            entrant->median, entrant->lower_quartile, entrant->upper_quartile, spread(entrant));
    if (result->subject)
        fprintf(csv, "%.4g", advantage(result, result->subject, entrant));
    fprintf(csv, ",%.3g,%.6g,%s,%.1f\n", entrant->rivalry ? entrant->rivalry->goal : 0, entrant->aside,
            workload->aside ? workload->aside : "", result->stolen);
}

static void flush(FILE *csv)
{
    if (fflush(NULL) != 0 || ferror(stdout) || (csv && ferror(csv)))
        fail("cannot write the results: %s", strerror(errno));
}

void report_heading(FILE *csv)
{
    printf("creel %s on %zu CPUs. Medians, ± half the interquartile range.\n"
           "A ratio is creel's to the best peer of a group; above 1, creel is better.\n",
           creel_version(), team_cpu_count());
    if (csv)
        fputs("row,title,mode,cpus,threads,repetitions,contender,role,unit,median,lower_quartile,"
              "upper_quartile,spread,ratio,goal,aside,aside_unit,stolen\n",
              csv);
    flush(csv);
}

void report_result(const struct result *result, FILE *csv)
{
    if (result->count > 0)
        printf("\n%s (%s; threads: %s): %s\n", result->row->name, mode_names[result->mode], result->threads,
               result->row->title);
    for (size_t i = 0; i < result->count; i++) {
        print_entrant(result, &result->entrants[i]);
        if (csv)
            write_entrant(csv, result, &result->entrants[i]);
    }
    if (result->stolen >= TOO_MUCH_STOLEN)
        printf("  The host is busy: it withheld %.0f%% of the CPU time. See --wait.\n", result->stolen);
    flush(csv);
}
