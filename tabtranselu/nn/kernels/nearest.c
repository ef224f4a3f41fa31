/* For each query, the `wanted` keys with the lowest bias - query . key, in no order.

   Each lane holds another query, so a key is read once for a block of them and no score is stored.
   queries is (members, rows, width); keys is (members, stored, width), with stored a multiple of 4. */
#include "simd.h"

#define VECTORS (WIDE / 4) /* with 4 keys, as many sums as the registers hold */
#define BLOCK (VECTORS * WIDE)

typedef int32_t flags __attribute__((vector_size(4 * WIDE)));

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
            flags better = {0};
            FOUR better |= sum[u][v] < *(wide *)(limits + v * WIDE);
            if (!memcmp(&better, &(flags){0}, sizeof better)) continue;
            const wide four[4] = {sum[0][v], sum[1][v], sum[2][v], sum[3][v]};
            for (count lane = 0, q = v * WIDE; lane < WIDE; lane++, q++)
                for (int u = 0; better[lane] && u < 4; u++)
                    if (four[u][lane] < limits[q]) {
                        keep(scores + q * wanted, found + q * wanted, wanted, four[u][lane], n + u);
                        limits[q] = scores[q * wanted];
                    }
        }
    }
}

typedef struct {
    const float *queries, *keys, *bias;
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
    }
    free(block);
}

void nearest(const float *queries, const float *keys, const float *bias, count *out, count members,
             count rows, count stored, count width, count wanted, count threads) {
    in_parallel(search_member, &(request){queries, keys, bias, out, rows, stored, width, wanted}, members, threads);
}
