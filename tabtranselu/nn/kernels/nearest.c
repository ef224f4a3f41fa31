/* For each query, the `wanted` keys with the lowest bias - query . key, in no order, and their
   distances from it.

   Each lane holds another query, so a key is read once for a block of them and no score is stored.
   queries is (members, rows, width); keys is (members, stored, width), with stored a multiple of 4. */
#include "simd.h"

#define VECTORS (WIDE / 4) /* with 4 keys, as many sums as the registers hold */
#define BLOCK (VECTORS * WIDE)

/* A bit for each lane in which a < b. */
INLINE uint64_t below(wide a, wide b) {
#if WIDE == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif WIDE == 8
    return _mm256_movemask_ps((__m256)(a < b));
#else
    typedef int32_t four __attribute__((vector_size(16)));
    four lanes = (a < b) & (four){1, 2, 4, 8};
    return lanes[0] | lanes[1] | lanes[2] | lanes[3];
#endif
}

/* Put a key in the place of the worst so far, at the top of a heap. */
static void keep(float *scores, count *found, count wanted, float score, count key) {
    count at = 0;
    for (count child = 1; child < wanted; at = child, child = 2 * child + 1) {
        child += child + 1 < wanted && scores[child + 1] > scores[child];
        if (!(scores[child] > score)) break;
        scores[at] = scores[child], found[at] = found[child];
    }
    scores[at] = score, found[at] = key;
}

INLINE void search(const wide *queries, const float *keys, const float *bias, count stored,
                   count width, count wanted, float *limits, float *scores, count *found,
                   const int vectors) {
    for (count n = 0; n < stored; n += 4) {
        wide sum[4][VECTORS];
        FOUR UNROLL for (int v = 0; v < vectors; v++) sum[u][v] = bias[n + u] - (wide){0};
        for (count d = 0; d < width; d++)
            FOUR UNROLL for (int v = 0; v < vectors; v++)
                sum[u][v] -= queries[d * VECTORS + v] * keys[(n + u) * width + d];
        UNROLL for (int v = 0; v < vectors; v++) {
            uint64_t better = 0;
            FOUR better |= below(sum[u][v], *(wide *)(limits + v * WIDE)) << u * WIDE;
            if (!better) continue;
            const wide four[4] = {sum[0][v], sum[1][v], sum[2][v], sum[3][v]};
            for (; better; better &= better - 1) {
                const int bit = __builtin_ctzll(better), q = v * WIDE + bit % WIDE;
                const float score = ((const float *)four)[bit];
                if (!(score < limits[q])) continue;
                keep(scores + q * wanted, found + q * wanted, wanted, score, n + bit / WIDE);
                limits[q] = scores[q * wanted];
            }
        }
    }
}

static float distance(const float *a, const float *b, count width) {
    vec squares = {0};
    count d = 0;
    for (; d + LANES <= width; d += LANES) squares += (AT(a + d) - AT(b + d)) * (AT(a + d) - AT(b + d));
    float sum = 0;
    for (; d < width; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
    UNROLL for (int lane = 0; lane < LANES; lane++) sum += squares[lane];
    return __builtin_sqrtf(sum);
}

typedef struct {
    const float *queries, *keys, *bias;
    float *distances;
    count *out, rows, stored, width, wanted;
} request;

static void search_member(void *asked, count m) {
    const request r = *(request *)asked;
    const count width = r.width, wanted = r.wanted;
    float *block = scratch(4 * BLOCK * (width + 1 + wanted)), *limits = block + BLOCK * width;
    float *scores = limits + BLOCK;
    const float *own = r.keys + m * r.stored * width, *start = r.bias + m * r.stored;
    for (count first = 0; first < r.rows; first += BLOCK) {
        count n = least(BLOCK, r.rows - first), row = m * r.rows + first, *found = r.out + row * wanted;
        for (count q = 0; q < BLOCK; q++) { /* a spare lane finds nothing */
            limits[q] = q < n ? __builtin_inff() : -__builtin_inff();
            for (count d = 0; d < width; d++)
                block[d * BLOCK + q] = q < n ? r.queries[(row + q) * width + d] : 0;
        }
        for (count e = 0; e < n * wanted; e++) scores[e] = __builtin_inff(), found[e] = 0;
        if (n <= WIDE)
            search((wide *)block, own, start, r.stored, width, wanted, limits, scores, found, 1);
        else
            search((wide *)block, own, start, r.stored, width, wanted, limits, scores, found, VECTORS);
        for (count e = 0; e < n * wanted; e++)
            r.distances[row * wanted + e] = distance(r.queries + (row + e / wanted) * width, own + found[e] * width, width);
    }
    free(block);
}

void nearest(const float *queries, const float *keys, const float *bias, float *distances, count *out,
             count members, count rows, count stored, count width, count wanted, count threads) {
    request r = {queries, keys, bias, distances, out, rows, stored, width, wanted};
    in_parallel(search_member, &r, members, threads);
}
