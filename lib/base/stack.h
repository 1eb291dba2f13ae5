/* How much stack the calling thread has. Stacks grow downwards on every system that creel supports. */
#ifndef CREEL_LIB_BASE_STACK_H
#define CREEL_LIB_BASE_STACK_H

#include <stddef.h>
#include <stdint.h>

/* The bytes between `address` and the end of the thread's stack. 0 if the system cannot tell, or the address
 * is on another stack, such as a coroutine's. Not for a thread that may be cancelled. */
size_t creel_stack_below(uintptr_t address);

#endif
