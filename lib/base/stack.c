#include "base/stack.h"

#include "base/thread.h"

#include <pthread.h>

/* A thread asks only once, because for the main thread glibc reads /proc/self/maps. */
size_t creel_stack_below(uintptr_t address)
{
    struct creel_stack *stack = &creel_self.stack;
#if CREEL_HAS_STACK_BOUNDS
    pthread_attr_t attributes;
    if (!stack->was_sought && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack->end, &stack->size);
        pthread_attr_destroy(&attributes);
    }
    stack->was_sought = true;
#endif
    const size_t below = address - (uintptr_t)stack->end;
    return below < stack->size ? below : 0;
}
