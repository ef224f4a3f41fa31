/* Portable vectors (GCC and Clang extensions): the compiler maps them to AVX2, NEON or SSE. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __AVX__
#include <immintrin.h>
#endif

#define LANES 8
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

typedef int64_t count;
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t mask __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint32_t bits __attribute__((vector_size(4 * LANES)));

/* WIDE is the number of floats in the widest register. */
#if defined __AVX512F__
#define WIDE 16
#elif defined __AVX__
#define WIDE 8
#else
#define WIDE 4
#endif
typedef float wide __attribute__((vector_size(4 * WIDE), aligned(4), may_alias));

#define AT(pointer) (*(vec *)(pointer))

INLINE count least(count a, count b) { return a < b ? a : b; }
INLINE vec splat(float x) { return (vec){x, x, x, x, x, x, x, x}; }
INLINE vec pick(mask when, vec yes, vec no) { return (vec)((when & (mask)yes) | (~when & (mask)no)); }
/* Gives b if either is NaN. */
#ifdef __AVX__
INLINE vec larger(vec a, vec b) { return _mm256_max_ps(a, b); }
#else
INLINE vec larger(vec a, vec b) { return pick(a > b, a, b); }
#endif

/* parallel.c: work(request, task) for each task. The result does not depend on the threads. */
void in_parallel(void (*work)(void *, count), void *request, count tasks, count threads);

static inline void *scratch(count bytes) {
    void *memory = aligned_alloc(64, (bytes + 63) / 64 * 64);
    if (!memory) abort();
    return memory;
}

/* exp(x) for x <= 0 in four vectors at once, to about one float32 rounding. NaN stays NaN.
   The steps are interleaved because each waits on the one before. */
#define FOUR UNROLL for (int u = 0; u < 4; u++)
INLINE void exp_negative(vec x[4]) {
    vec shifted[4], r[4], series[4];
    FOUR x[u] = larger(splat(-60.0f), x[u]);
    /* x = n ln 2 + r. Adding 1.5 * 2^23 rounds n to a whole number, left in the low bits;
       the extra 127 is the bias of a float's exponent. */
    FOUR shifted[u] = x[u] * 1.44269504f + 12583039.0f;
    FOUR r[u] = x[u] - (shifted[u] - 12583039.0f) * 0.693147182f;
    FOUR series[u] = r[u] * (1.0f / 720) + 1.0f / 120;
    FOUR series[u] = series[u] * r[u] + 1.0f / 24;
    FOUR series[u] = series[u] * r[u] + 1.0f / 6;
    FOUR series[u] = series[u] * r[u] + 0.5f;
    FOUR series[u] = series[u] * r[u] + 1.0f;
    FOUR series[u] = series[u] * r[u] + 1.0f;
    FOUR x[u] = series[u] * (vec)((bits)shifted[u] << 23);
}

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (mask){__VA_ARGS__})
#endif

/* Copy an 8 x 8 block, transposed. */
INLINE void transpose(const float *from, count from_row, float *to, count to_row) {
    vec a[8], b[8];
    UNROLL for (int i = 0; i < 8; i += 2) {
        vec upper = AT(from + i * from_row), lower = AT(from + (i + 1) * from_row);
        a[i] = SHUFFLE(upper, lower, 0, 8, 1, 9, 4, 12, 5, 13);
        a[i + 1] = SHUFFLE(upper, lower, 2, 10, 3, 11, 6, 14, 7, 15);
    }
    UNROLL for (int i = 0; i < 4; i++) {
        int source = i / 2 * 4 + i % 2;
        b[2 * i] = SHUFFLE(a[source], a[source + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        b[2 * i + 1] = SHUFFLE(a[source], a[source + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    UNROLL for (int i = 0; i < 4; i++) {
        AT(to + i * to_row) = SHUFFLE(b[i], b[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        AT(to + (i + 4) * to_row) = SHUFFLE(b[i], b[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}
