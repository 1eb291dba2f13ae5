/* Private to <creel/typed.h>. A list or watch with no `compare` compares bytes, and C gives a struct's
 * padding no particular value. So the wrappers clear it, or warn if the compiler cannot. */
#ifndef CREEL_TYPED_PADDING_H
#define CREEL_TYPED_PADDING_H

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are types, which parentheses would break. */

#if defined(__has_builtin) && defined(__has_attribute)
#define CREEL_TYPED_HAS_(kind, feature) __has_##kind(feature)
#else
#define CREEL_TYPED_HAS_(kind, feature) 0
#endif

#if CREEL_TYPED_HAS_(builtin, __builtin_clear_padding)
#define CREEL_TYPED_CLEAR_(item) __builtin_clear_padding(item)
#else
#define CREEL_TYPED_CLEAR_(item) (void)(item)
#endif

#if CREEL_TYPED_HAS_(builtin, __builtin_clear_padding) || defined(CREEL_TYPED_NO_PADDING) ||                 \
    (defined(__clang__) && !CREEL_TYPED_HAS_(attribute, warning))
#define CREEL_TYPED_COMPARES_(name, item, compare_fn) CREEL_TYPED_CLEAR_(&item)
#else

/* Whether the type is known to have no padding. In C, a cast of padding or of a pointer is not constant. */
#if defined(__cplusplus) && (defined(__clang__) || __GNUC__ >= 7)
#define CREEL_TYPED_IS_DENSE_(type) __has_unique_object_representations(type)
#elif CREEL_TYPED_HAS_(builtin, __builtin_bit_cast)
#define CREEL_TYPED_BYTES_(type)                                                                             \
    struct {                                                                                                 \
        signed char bytes_[sizeof(type)];                                                                    \
    }
#define CREEL_TYPED_IS_DENSE_(type)                                                                          \
    __builtin_constant_p(__builtin_bit_cast(CREEL_TYPED_BYTES_(type), (type){0}).bytes_[0])
#else
#define CREEL_TYPED_IS_DENSE_(type) 0
#endif

#define CREEL_TYPED_WARNS_                                                                                   \
    __attribute__((unused, noinline, warning("this compiler cannot clear padding; see man creel_typed")))
CREEL_TYPED_WARNS_ static void creel_typed_item_needs_compare_fn_(void)
{
    __asm__(""); /* so that the call is not optimized away before it is reported */
}

/* The classes from 12 are structs and unions. Class 8 has long double, which may be padded too. */
#define CREEL_TYPED_COMPARES_(name, item, compare_fn)                                                        \
    do {                                                                                                     \
        enum { is_dense_ = CREEL_TYPED_IS_DENSE_(name##_item) };                                             \
        if ((compare_fn) == NULL && !is_dense_ &&                                                            \
            (__builtin_classify_type(item) >= 12 ||                                                          \
             (__builtin_classify_type(item) == 8 && sizeof item > 8)))                                       \
            creel_typed_item_needs_compare_fn_();                                                            \
    } while (0)
#endif

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
