/* The checksum that the file format names: XXH64, with a seed of 0. */
#ifndef CREEL_LIB_MAILBOX_CHECKSUM_H
#define CREEL_LIB_MAILBOX_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

uint64_t creel_xxh64(const void *data, size_t size);

#endif
