/* Arithmetic on the processor's widest vector. Each lane holds another row of the table. */
#pragma once
#include "../kernels/simd.h"

typedef int32_t truths __attribute__((vector_size(4 * WIDE)));
typedef uint32_t words __attribute__((vector_size(4 * WIDE)));

#if WIDE == 16
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#elif WIDE == 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#endif

INLINE count vectors_for(count floats) { return (floats + WIDE - 1) / WIDE; }
INLINE wide all(float x) { return x - (wide){0}; }
INLINE wide where(truths when, wide yes, wide no) { return (wide)((when & (truths)yes) | (~when & (truths)no)); }

/* Gives b if either is NaN. */
#if WIDE == 16
INLINE wide higher(wide a, wide b) { return _mm512_max_ps(a, b); }
#elif WIDE == 8
INLINE wide higher(wide a, wide b) { return _mm256_max_ps(a, b); }
#else
INLINE wide higher(wide a, wide b) { return where(a > b, a, b); }
#endif
INLINE wide lower(wide a, wide b) { return -higher(-a, -b); }

INLINE float total_of(wide x) {
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    quad sum = {0};
    UNROLL for (int i = 0; i < WIDE / 4; i++) sum += ((quad *)&x)[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

INLINE wide root_of(wide x) {
    for (int lane = 0; lane < WIDE; lane++) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
}

/* exp(x) for x <= 0, to about one float32 rounding. NaN stays NaN. */
INLINE wide exp_below_zero(wide x) {
    x = higher(all(-60), x);
    /* x = n ln 2 + r. Adding 1.5 * 2^23 rounds n to a whole number, left in the low bits;
       the extra 127 is the bias of a float's exponent. */
    wide shifted = x * 1.44269504f + 12583039.0f, r = x - (shifted - 12583039.0f) * 0.693147182f;
    wide series = (((r * (1.0f / 720) + 1.0f / 120) * r + 1.0f / 24) * r + 1.0f / 6) * r + 0.5f;
    return ((series * r + 1) * r + 1) * (wide)((words)shifted << 23);
}

/* sin(2 pi turns), for fewer than 2^21 turns. */
INLINE wide sine(wide turns) {
    wide halves = turns * 2 + 12582912.0f; /* rounded, as above; each half turn flips the sign */
    wide x = (turns - (halves - 12582912.0f) * 0.5f) * 6.28318531f, s = x * x;
    wide series = ((s * (-1.0f / 39916800) + 1.0f / 362880) * s - 1.0f / 5040) * s + 1.0f / 120;
    return (wide)((words)(x + x * s * (series * s - 1.0f / 6)) ^ (words)halves << 31);
}

#define ZIP_LOW(i) i / 2 + i % 2 * WIDE
#define ZIP_HIGH(i) ZIP_LOW(i) + WIDE / 2
#ifdef __clang__
#define ZIP(a, b, half) __builtin_shufflevector(a, b, EACH_LANE(half))
#else
#define ZIP(a, b, half) __builtin_shuffle(a, b, (truths){EACH_LANE(half)})
#endif
#define EACH_VECTOR(n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)

/* Transpose a square of WIDE vectors, of which `given` exist and `wanted` are stored. */
INLINE void flip(const wide *from, count from_pitch, count given, wide *to, count to_pitch, count wanted) {
    wide a[WIDE], b[WIDE];
    EACH_VECTOR(WIDE) a[i] = i < given ? from[i * from_pitch] : all(0);
    UNROLL for (int round = 0; round < __builtin_ctz(WIDE); round++) {
        EACH_VECTOR(WIDE / 2) {
            b[2 * i] = ZIP(a[i], a[i + WIDE / 2], ZIP_LOW);
            b[2 * i + 1] = ZIP(a[i], a[i + WIDE / 2], ZIP_HIGH);
        }
        EACH_VECTOR(WIDE) a[i] = b[i];
    }
    EACH_VECTOR(WIDE) if (i < wanted) to[i * to_pitch] = a[i];
}

/* Random draws are hashes of a key, so that the backward pass can repeat them and no thread holds
   a generator. This derives one key from another, with SplitMix64's constants. */
INLINE uint64_t key_for(uint64_t key, uint64_t part) {
    key += (part + 1) * 0x9e3779b97f4a7c15u;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9u;
    key = (key ^ key >> 27) * 0x94d049bb133111ebu;
    return key ^ key >> 31;
}

/* Dropout, of `dropped` in 2^16 elements. */
#define ITSELF(i) i
INLINE void drop(wide *x, count vectors, count dropped, uint64_t key) {
    const float gain = 65536.0f / (65536 - dropped);
    words counter = (words){EACH_LANE(ITSELF)} + (uint32_t)key;
    for (count n = 0; n < vectors; n++, counter += WIDE) {
        words hash = (counter ^ counter >> 16) * 0x85ebca6bu;
        hash = (hash ^ hash >> 13 ^ (uint32_t)(key >> 32)) * 0xc2b2ae35u;
        x[n] = where((truths)(hash >> 16) >= (int32_t)dropped, x[n] * gain, all(0));
    }
}
