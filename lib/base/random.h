/* Seeds for hashing. */
#ifndef CREEL_LIB_BASE_RANDOM_H
#define CREEL_LIB_BASE_RANDOM_H

#include <stddef.h>

/* At most 256 bytes. */
void creel_random_bytes(void *bytes, size_t size);

#endif
