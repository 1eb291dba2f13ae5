/* What creel-bench and a contender's program say to each other, a message at a time, over a socket:
 *
 *   1. The program sends its roster.
 *   2. creel-bench sends an order. The program prepares, and sends a bool: whether it can do the work.
 *   3. For each byte that creel-bench then sends, the program sends a reading.
 *
 * The program ends when the socket is closed. */
#ifndef BENCH_PROTOCOL_H
#define BENCH_PROTOCOL_H

#include "contender.h"

#include <limits.h>

#define MAX_OFFERS 32
#define NAME_SIZE 48

struct offer {
    char name[NAME_SIZE], setting[NAME_SIZE];
    enum kind kind;
};

struct roster {
    char version[NAME_SIZE];
    size_t row_count; /* tells a program that was built from other rows */
    size_t count;
    struct offer offers[MAX_OFFERS];
};

struct order {
    size_t row, offer;
    size_t threads, producers, consumers; /* with one thread there are no producers or consumers */
    size_t size;
    int64_t duration;
    uint64_t work_steps;
    bool smoke;
    char words_path[PATH_MAX];
};

struct reading {
    double value, aside;
    double least_share, most_share; /* of the work that one thread did, in percent of an even share */
};

#endif
