/* Exact arithmetic on a limiter's rate, with no type wider than 64 bits. */
#ifndef CREEL_LIB_COORD_RATE_H
#define CREEL_LIB_COORD_RATE_H

#include <stdbool.h>
#include <stdint.h>

/* whole + part / denominator, with part < denominator. The caller knows the denominator. Sums saturate. */
typedef struct creel_fraction {
    uint64_t whole, part;
} creel_fraction;

/* `permits` in each `period` nanoseconds. Times at this rate are fractions of nanoseconds over `permits`. */
typedef struct creel_rate {
    uint64_t permits, period;
    creel_fraction interval; /* the time to earn one permit */
} creel_rate;

static inline creel_fraction creel_fraction_of(uint64_t numerator, uint64_t denominator)
{
    return (creel_fraction){numerator / denominator, numerator % denominator};
}

static inline bool creel_fraction_is_less(creel_fraction a, creel_fraction b)
{
    return a.whole < b.whole || (a.whole == b.whole && a.part < b.part);
}

static inline creel_fraction creel_fraction_add(creel_fraction a, creel_fraction b, uint64_t denominator)
{
    const bool carries = a.part >= denominator - b.part;
    creel_fraction sum = {.part = carries ? a.part - (denominator - b.part) : a.part + b.part};
    if (__builtin_add_overflow(a.whole, b.whole, &sum.whole) ||
        __builtin_add_overflow(sum.whole, carries ? 1U : 0U, &sum.whole))
        return (creel_fraction){UINT64_MAX, 0};
    return sum;
}

/* `b` is no greater than `a`. */
static inline creel_fraction creel_fraction_subtract(creel_fraction a, creel_fraction b, uint64_t denominator)
{
    if (a.part >= b.part)
        return (creel_fraction){a.whole - b.whole, a.part - b.part};
    return (creel_fraction){a.whole - b.whole - 1, denominator - (b.part - a.part)};
}

/* By doubling, so that no product can overflow unnoticed. */
static inline creel_fraction creel_fraction_multiply(creel_fraction a, uint64_t factor, uint64_t denominator)
{
    creel_fraction product = factor % 2 ? a : (creel_fraction){0, 0};
    while ((factor /= 2) > 0) {
        a = creel_fraction_add(a, a, denominator);
        if (factor % 2)
            product = creel_fraction_add(product, a, denominator);
    }
    return product;
}

/* The time that it takes to earn `permits`. */
static inline creel_fraction creel_rate_time(const creel_rate *rate, uint64_t permits)
{
    return creel_fraction_multiply(rate->interval, permits, rate->permits);
}

/* The time that it takes to earn at the rate `to` what `time` earns at the rate `from`. The permits in
 * between could number more than 2^64, so whole periods, whole permits and the rest are converted apart. */
static inline creel_fraction creel_rate_convert(const creel_rate *from, const creel_rate *to,
                                                creel_fraction time, bool rounds_up)
{
    const uint64_t period = from->period;
    const creel_fraction permits = creel_fraction_add(
        creel_fraction_multiply(creel_fraction_of(from->permits, period), time.whole % period, period),
        creel_fraction_of(time.part, period), period);
    const creel_fraction rest =
        creel_fraction_multiply(creel_fraction_of(to->period, period), permits.part, period);

    creel_fraction sum =
        creel_fraction_multiply(creel_rate_time(to, from->permits), time.whole / period, to->permits);
    sum = creel_fraction_add(sum, creel_rate_time(to, permits.whole), to->permits);
    return creel_fraction_add(sum, creel_fraction_of(rest.whole + (rounds_up && rest.part > 0), to->permits),
                              to->permits);
}

#endif
