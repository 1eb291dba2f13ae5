/* Names for the two halves of the linker's --wrap=original. */
#ifndef TESTS_WRAP_H
#define TESTS_WRAP_H

/* Declares `replacement` as the function that every call of `original` reaches. */
#define REPLACES(original, replacement) __typeof__(original)(replacement) __asm__("__wrap_" #original)

/* The same, and declares `real` as the way to reach the original. */
#define WRAPS(original, replacement, real)                                                                   \
    __typeof__(original)(real) __asm__("__real_" #original);                                                 \
    REPLACES(original, replacement)

#endif
