/* Vectors, and arithmetic on them that gives the same bits on every processor.

   The engine keeps to three rules, so that results do not depend on the width of a vector:

   1. Data is laid out in blocks of 16 floats, however many of them a vector holds.
   2. A sum runs in one order. It either stays within a lane, or ends in sum_of_block().
   3. A multiplication is fused with an addition only in multiply_add(). The compiler is told not
      to fuse any other, and nothing is taken from libm but the square root, which is exact. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#if defined __x86_64__
#include <immintrin.h>
#elif defined __aarch64__
#include <arm_neon.h>
#endif

/* LANES is the number of floats in a vector. A test may set it to any of 4, 8 and 16. */
#ifndef LANES
#if defined __AVX512F__
#define LANES 16
#elif defined __AVX2__
#define LANES 8
#else
#define LANES 4
#endif
#endif

/* A processor without fused multiply-add, such as an x86 from before 2013, rounds twice. */
#if defined __FMA__ || defined __aarch64__ || defined __FP_FAST_FMAF
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

#if LANES == 16 || defined __aarch64__
#define REGISTERS 32
#else
#define REGISTERS 16
#endif

#define BLOCK 16
#define PARTS (BLOCK / LANES) /* the vectors in a block */

#define EXPORT __attribute__((visibility("default"))) /* Python looks it up by its name */
#define INLINE static inline __attribute__((always_inline))
#define EACH(i, n) for (count i = 0; i < (n); i++)
/* Given a count, Clang unrolls before it knows the loop's length, and the sums leave the registers. */
#if defined __clang__
#define UNROLLED(i, n) _Pragma("clang loop unroll(full)") for (int i = 0; i < (n); i++)
#else
#define UNROLLED(i, n) _Pragma("GCC unroll 16") for (int i = 0; i < (n); i++)
#endif

typedef int64_t count;
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t integers __attribute__((vector_size(4 * LANES))); /* a comparison gives 0 or -1 */
typedef uint32_t words __attribute__((vector_size(4 * LANES)));

/* One value for each of 16 rows of the table. */
typedef union {
    vector part[PARTS];
    float row[BLOCK];
} block;

INLINE count smaller(count a, count b) { return a < b ? a : b; }

/* The number of pieces of this size that hold `length` things. */
INLINE count pieces_in(count length, count size) { return (length + size - 1) / size; }

INLINE vector splat(float x) { return x - (vector){0}; }

INLINE words lane_numbers(void) {
    words numbers;
    UNROLLED(lane, LANES) numbers[lane] = lane;
    return numbers;
}

INLINE vector where(integers condition, vector yes, vector no) {
    return (vector)((condition & (integers)yes) | (~condition & (integers)no));
}

/* a * b + c, rounded once. */
INLINE vector multiply_add(vector a, vector b, vector c) {
#if LANES == 16 && defined __AVX512F__
    return _mm512_fmadd_ps(a, b, c);
#elif LANES == 8 && defined __FMA__
    return _mm256_fmadd_ps(a, b, c);
#elif LANES == 4 && defined __FMA__
    return _mm_fmadd_ps(a, b, c);
#elif LANES == 4 && defined __aarch64__
    return vfmaq_f32(c, a, b);
#elif HAS_FMA
    EACH(lane, LANES) c[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    return c;
#else
    return a * b + c;
#endif
}

/* The larger of each pair, or b if either is NaN. */
INLINE vector maximum(vector a, vector b) {
#if LANES == 16 && defined __AVX512F__
    return _mm512_max_ps(a, b);
#elif LANES == 8 && defined __AVX__
    return _mm256_max_ps(a, b);
#else
    return where(a > b, a, b);
#endif
}

/* The smaller of each pair, or b if either is NaN. */
INLINE vector minimum(vector a, vector b) { return -maximum(-a, -b); }

INLINE vector square_root(vector x) {
    EACH(lane, LANES) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
}

/* A bit for each lane in which a < b. */
INLINE uint64_t lanes_below(vector a, vector b) {
#if LANES == 16 && defined __AVX512F__
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif LANES == 8 && defined __AVX__
    return _mm256_movemask_ps((__m256)(a < b));
#else
    const words bits = (words)(a < b) & (((words){0} + 1) << lane_numbers());
    uint32_t mask = 0;
    UNROLLED(lane, LANES) mask |= bits[lane];
    return mask;
#endif
}

/* The sum of a block's 16 floats, in a fixed tree. */
INLINE float sum_of_block(const block *x) {
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    const quad *quads = (const quad *)x;
    const quad sum = (quads[0] + quads[2]) + (quads[1] + quads[3]);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* Transpose a square of side TILE. */
#if defined __AVX__ && LANES >= 8
#define TILE 8
INLINE void transpose_tile(const float *from, count from_pitch, float *to, count to_pitch) {
    /* Loading rows r and r + 4 side by side leaves only fast shuffles, within 128 bits. */
    UNROLLED(half, 2) {
        __m256 rows[4];
        UNROLLED(r, 4) {
            const float *upper = from + r * from_pitch + 4 * half;
            const __m256 widened = _mm256_castps128_ps256(_mm_loadu_ps(upper));
            rows[r] = _mm256_insertf128_ps(widened, _mm_loadu_ps(upper + 4 * from_pitch), 1);
        }
        const __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
        const __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
        const __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
        const __m256 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
        float *first = to + 4 * half * to_pitch;
        _mm256_storeu_ps(first, _mm256_shuffle_ps(low01, low23, 0x44));
        _mm256_storeu_ps(first + to_pitch, _mm256_shuffle_ps(low01, low23, 0xee));
        _mm256_storeu_ps(first + 2 * to_pitch, _mm256_shuffle_ps(high01, high23, 0x44));
        _mm256_storeu_ps(first + 3 * to_pitch, _mm256_shuffle_ps(high01, high23, 0xee));
    }
}
#else
#define TILE 4
INLINE void transpose_tile(const float *from, count from_pitch, float *to, count to_pitch) {
    typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
    quad rows[4];
    UNROLLED(r, 4) rows[r] = *(const quad *)(from + r * from_pitch);
    UNROLLED(c, 4)
        *(quad *)(to + c * to_pitch) = (quad){rows[0][c], rows[1][c], rows[2][c], rows[3][c]};
}
#endif

/* to[c][r] = from[r][c], for a matrix of any size. A pitch is the floats from a row to the next. */
INLINE void transpose(const float *from, count from_pitch, float *to, count to_pitch, count rows,
                      count columns) {
    const count tiled_rows = rows / TILE * TILE;
    const count tiled_columns = columns / TILE * TILE;
    for (count r = 0; r < tiled_rows; r += TILE)
        for (count c = 0; c < tiled_columns; c += TILE)
            transpose_tile(from + r * from_pitch + c, from_pitch, to + c * to_pitch + r, to_pitch);
    for (count c = tiled_columns; c < columns; c++)
        EACH(r, tiled_rows) to[c * to_pitch + r] = from[r * from_pitch + c];
    for (count r = tiled_rows; r < rows; r++)
        EACH(c, columns) to[c * to_pitch + r] = from[r * from_pitch + c];
}
