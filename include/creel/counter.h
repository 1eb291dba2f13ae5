/* A count for each key. A missing key counts 0, and a key at 0 is gone. See creel_counter(3). */
#ifndef CREEL_COUNTER_H
#define CREEL_COUNTER_H

#include <creel/common.h>

CREEL_BEGIN_DECLS

typedef struct creel_counter creel_counter;

CREEL_MUST_CHECK creel_status creel_counter_create(creel_counter **counter);
void creel_counter_destroy(creel_counter *counter);

/* The fast calls: they return no count, so threads need not meet. add_many adds 1 for each key. */
creel_status creel_counter_add(creel_counter *counter, creel_key key, int64_t amount);
creel_status creel_counter_add_many(creel_counter *counter, const creel_key *keys, size_t count,
                                    size_t *done);
/* Adds only if the new count is within [min, max]; otherwise CREEL_RANGE. */
creel_status creel_counter_add_within(creel_counter *counter, creel_key key, int64_t amount, int64_t min,
                                      int64_t max, int64_t *count);

int64_t creel_counter_get(creel_counter *counter, creel_key key);
creel_status creel_counter_total(creel_counter *counter, int64_t *total);
creel_status creel_counter_pop(creel_counter *counter, creel_key key, int64_t *count);
creel_status creel_counter_clear(creel_counter *counter);
size_t creel_counter_size(creel_counter *counter);

/* int64_t values, highest first, ties by key bytes. A `limit` of 0 gives all. */
creel_status creel_counter_most_common(creel_counter *counter, size_t limit, creel_snapshot **snapshot);
/* most_common and clear as one step. */
creel_status creel_counter_drain(creel_counter *counter, creel_snapshot **snapshot);

CREEL_END_DECLS

#endif
