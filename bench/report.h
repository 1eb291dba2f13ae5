/* Results, for a reader on standard output and for render.py in a CSV file. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "runner.h"

/* `csv_path` may be NULL. */
void report_begin(const struct settings *settings, const char *csv_path);
void report_row(const struct result *result);
void report_skipped(const struct row *row, const char *reason);
/* Repeats the goals that were missed, and names the peers that were missing. */
void report_end(void);

#endif
