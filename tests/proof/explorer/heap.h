/* The library's allocator under the explorer. */
#ifndef PROOF_HEAP_H
#define PROOF_HEAP_H

/* Has the library take its blocks from here. */
void heap_install(void);
/* Fails on a leak, or on a write to freed memory or past a block; then empties the heap. */
void heap_end(void);

#endif
