/* SipHash-1-3 (Aumasson and Bernstein): without the seed, nobody can choose keys that collide. */
#ifndef CREEL_LIB_BASE_SIPHASH_H
#define CREEL_LIB_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

typedef struct creel_seed {
    uint64_t low, high;
} creel_seed;

uint64_t creel_siphash(const creel_seed *seed, const void *data, size_t size);

#endif
