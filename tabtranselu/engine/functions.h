/* The engine's own exp, log and sine. Those of libm differ from one system to the next. */
#pragma once
#include "simd.h"

#define LN_2 0.693147182f
#define TURNS_PER_RADIAN 0.15915494309189535
#define ROUNDER                                                                                    \
    12582912.0f /* 1.5 * 2^23. Adding it rounds to a whole number, left in the low bits. */

/* By Horner's rule. The coefficient of the highest power comes first. */
INLINE vector polynomial(vector x, const float *coefficients, const int terms) {
    vector sum = splat(coefficients[0]);
    UNROLLED(i, terms - 1) sum = multiply_add(sum, x, splat(coefficients[i + 1]));
    return sum;
}

/* exp(x) for x <= 0, to about two roundings. It levels off at exp(-80), and NaN stays NaN. */
INLINE vector exp_below_zero(vector x) {
    static const float TAYLOR[] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
    x = maximum(splat(-80), x);
    /* x = n ln 2 + r. The 127 is the bias of a float's exponent. */
    const vector biased = multiply_add(x, splat(1 / LN_2), splat(ROUNDER + 127));
    const vector n = biased - (ROUNDER + 127);
    const vector r = multiply_add(n, splat(-LN_2), x);
    const vector two_to_the_n = (vector)((words)biased << 23);
    return polynomial(r, TAYLOR, 7) * two_to_the_n;
}

/* log(x) for x from 1e-37 up. Infinity and NaN give NaN. */
INLINE vector logarithm(vector x) {
    static const float ATANH[] = {2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2};
    const int32_t bits_of_root_half = 0x3f3504f3;
    /* x = 2^n m, with m between the roots of 1/2 and 2. Then log m = 2 atanh((m - 1) / (m + 1)). */
    const integers n = (integers)((words)x - bits_of_root_half) >> 23;
    const vector m = (vector)((words)x - ((words)n << 23));
    const vector ratio = (m - 1) / (m + 1);
    const vector log_m = ratio * polynomial(ratio * ratio, ATANH, 5);
    const vector zero_or_nan = x - x;
    return multiply_add(__builtin_convertvector(n, vector), splat(LN_2), log_m) + zero_or_nan;
}

/* sin(2 pi turns), for fewer than 2^21 turns. */
INLINE vector sine_of_turns(vector turns) {
    static const float TAYLOR[] = {-1.0f / 39916800, 1.0f / 362880, -1.0f / 5040, 1.0f / 120,
                                   -1.0f / 6};
    const vector half_turns = multiply_add(turns, splat(2), splat(ROUNDER));
    const vector x = multiply_add(half_turns - ROUNDER, splat(-0.5f), turns) * 6.28318531f;
    const vector square = x * x;
    const vector sine = multiply_add(x * square, polynomial(square, TAYLOR, 5), x);
    const words sign = (words)half_turns << 31; /* each half turn flips it */
    return (vector)((words)sine ^ sign);
}

INLINE vector cosine_of_turns(vector turns) { return sine_of_turns(turns + 0.25f); }
