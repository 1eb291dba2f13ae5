/* Counts the library's allocations and makes them fail, in any unit test or explorer scenario. */
#ifndef TESTS_ALLOCATOR_H
#define TESTS_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>

/* These count for the whole process, and work under every detector. */
size_t test_allocations(void); /* requests so far, whether granted or not */
size_t test_refusals(void);
size_t test_blocks_alive(void);
size_t test_bytes_alive(void); /* as malloc_usable_size gives them */

/* Grants the calling thread `granted` more requests, then refuses one, or all of them if `for_good`. */
void test_refuse_allocations(size_t granted, bool for_good);
/* Refuses every request of the calling thread for more than `bytes`. */
void test_refuse_allocations_over(size_t bytes);
/* Ends either kind of refusal, and says whether any request was refused. */
bool test_allow_allocations(void);
/* Counts one request, and says whether to refuse it. A test's `copy` calls this to fail as allocations do. */
bool test_refuses(size_t bytes);

/* Where granted blocks come from. By default that is the library's own allocator. */
typedef struct test_heap {
    void *(*alloc)(size_t size);
    void *(*alloc_zeroed)(size_t size);
    void *(*alloc_aligned)(size_t size);
    void *(*resize)(void *block, size_t size);
    void (*release)(void *block);
    size_t (*size_of)(void *block);
} test_heap;
void test_use_heap(const test_heap *replacement);

#endif
