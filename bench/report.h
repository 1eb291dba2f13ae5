/* Results, as a table on standard output and as CSV. Both are flushed after each row. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "runner.h"

/* `csv` may be NULL. */
void report_heading(FILE *csv);
void report_result(const struct result *result, FILE *csv);

#endif
