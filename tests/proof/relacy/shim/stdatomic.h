/* Stands in for the compiler's header: see ../model.h. */
#ifndef PROOF_RELACY_STDATOMIC_H
#define PROOF_RELACY_STDATOMIC_H

#include "../model.h"

#include <stddef.h>

#define CREEL_PORTABLE_FENCES

typedef _Atomic size_t atomic_size_t;

#define memory_order_relaxed MODEL_RELAXED
#define memory_order_acquire MODEL_ACQUIRE
#define memory_order_release MODEL_RELEASE
#define memory_order_acq_rel MODEL_ACQ_REL
#define memory_order_seq_cst MODEL_SEQ_CST

#define MODEL_CALL(operation, order, object, value, expected)                                                \
    model_atomic((struct model_site){__FILE__, __LINE__, operation, order}, object, (uint64_t)(value),       \
                 (uint64_t)(expected))
/* Gives the result the object's type, without its qualifiers. */
#define MODEL_FETCH(operation, order, object, value)                                                         \
    __extension__({ (__typeof__((void)0, *(object)))MODEL_CALL(operation, order, object, value, 0); })

#define atomic_load_explicit(object, order) MODEL_FETCH(MODEL_LOAD, order, object, 0)
#define atomic_store_explicit(object, value, order) (void)MODEL_CALL(MODEL_STORE, order, object, value, 0)
#define atomic_exchange_explicit(object, value, order) MODEL_FETCH(MODEL_EXCHANGE, order, object, value)
#define atomic_fetch_add_explicit(object, value, order) MODEL_FETCH(MODEL_ADD, order, object, value)
#define atomic_fetch_sub_explicit(object, value, order) MODEL_FETCH(MODEL_ADD, order, object, -(value))
#define atomic_fetch_or_explicit(object, value, order) MODEL_FETCH(MODEL_OR, order, object, value)
#define atomic_compare_exchange_strong_explicit(object, expected, value, order, failure_order)               \
    __extension__({                                                                                          \
        const __typeof__(*(expected)) wanted_ = *(expected);                                                 \
        *(expected) = (__typeof__(*(expected)))MODEL_CALL(MODEL_REPLACE, order, object, value, wanted_);     \
        *(expected) == wanted_;                                                                              \
    })
#define atomic_thread_fence(order) (void)MODEL_CALL(MODEL_FENCE, order, NULL, 0, 0)
#define atomic_signal_fence(order) (void)0

#define atomic_load(object) atomic_load_explicit(object, MODEL_SEQ_CST)
#define atomic_exchange(object, value) atomic_exchange_explicit(object, value, MODEL_SEQ_CST)
#define atomic_fetch_add(object, value) atomic_fetch_add_explicit(object, value, MODEL_SEQ_CST)
#define atomic_compare_exchange_strong(object, expected, value)                                              \
    atomic_compare_exchange_strong_explicit(object, expected, value, MODEL_SEQ_CST, MODEL_SEQ_CST)

/* The compiler's own, which the library uses for memory that is not always atomic. */
#define __atomic_load_n atomic_load_explicit
#define __atomic_store_n atomic_store_explicit

#endif
