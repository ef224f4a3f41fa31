/* The matrix product behind every dense layer, its gradients, and Muon.

   Each element of C is one chain of multiply-adds, in the order of the depth. So the way that C is
   cut into tiles changes the speed, and never the result. */
#include "engine.h"

/* A tile is HEIGHT rows of STRIP vectors: as many sums as the registers hold. */
#define HEIGHT 6
#define STRIP (REGISTERS / 8)
/* The rows of a strip of B that stay in the first cache. A multiple of BLOCK. */
#define MOST_DEPTH (LANES == 16 ? 112 : 288)

/* From the start of a strip to one of its vectors. */
INLINE count vector_offset(count v, count run) { return v / PARTS * run + v % PARTS * LANES; }

/* Rows i to i + height of a strip. The two sizes are constants, so the sums stay in registers. */
INLINE void multiply_tile(const Product *p, count i, const int height, const int vectors) {
    const ByFloat a = p->a;
    const ByVector b = p->b, c = p->c;
    vector sums[8][STRIP];
    UNROLLED(r, height)
        UNROLLED(v, vectors) sums[r][v] = splat(p->bias ? p->bias[i + r] : 0);
    if (p->start) {
        const float *start = p->start + i * c.row;
        UNROLLED(r, height)
            UNROLLED(v, vectors) {
                sums[r][v] += *(const vector *)(start + r * c.row + vector_offset(v, c.run));
            }
    }
    const float *a_run = a.at + i * a.row;
    const float *b_row = b.at;
    /* Where A's runs follow each other, they are taken as one. */
    const count run_length = a.run == BLOCK * a.step ? p->depth : BLOCK;
    for (count left = p->depth; left > 0; left -= run_length, a_run += a.run) {
        const float *a_column = a_run;
        for (count k = smaller(left, run_length); k; k--, a_column += a.step, b_row += b.row) {
            UNROLLED(r, height)
                UNROLLED(v, vectors) {
                    const vector factor = *(const vector *)(b_row + vector_offset(v, b.run));
                    sums[r][v] = multiply_add(splat(a_column[r * a.row]), factor, sums[r][v]);
                }
        }
    }
    float *corner = c.at + i * c.row;
    UNROLLED(r, height)
        UNROLLED(v, vectors) {
            *(vector *)(corner + r * c.row + vector_offset(v, c.run)) = sums[r][v];
        }
}

INLINE void multiply_strip(const Product *p, const int vectors) {
    count i = 0;
    if (vectors == 1) /* fewer than eight sums would wait for each other */
        for (; p->rows - i >= 8; i += 8) multiply_tile(p, i, 8, 1);
    /* The last eight rows are faster as 4 + 4 than as 6 + 2. */
    for (; p->rows - i >= HEIGHT && p->rows - i != 8; i += HEIGHT)
        multiply_tile(p, i, HEIGHT, vectors);
    for (; p->rows - i >= 4; i += 4) multiply_tile(p, i, 4, vectors);
    for (; p->rows - i >= 2; i += 2) multiply_tile(p, i, 2, vectors);
    for (; i < p->rows; i++) multiply_tile(p, i, 1, vectors);
}

void matrix_product(Product whole) {
    const count all_vectors = pieces_in(whole.columns, LANES);
    for (count first = 0; first < all_vectors; first += STRIP) {
        const count vectors = smaller(STRIP, all_vectors - first);
        Product strip = whole;
        strip.c.at += vector_offset(first, whole.c.run);
        if (whole.start) strip.start += vector_offset(first, whole.c.run);
        for (count k = 0; k < whole.depth; k += MOST_DEPTH) {
            strip.depth = smaller(MOST_DEPTH, whole.depth - k);
            strip.a.at = whole.a.at + k / BLOCK * whole.a.run;
            strip.b.at = whole.b.at + k * whole.b.row + vector_offset(first, whole.b.run);
            if (vectors == 1) multiply_strip(&strip, 1);
            if (vectors == 2) multiply_strip(&strip, 2);
#if STRIP == 4
            if (vectors == 3) multiply_strip(&strip, 3);
            if (vectors == 4) multiply_strip(&strip, 4);
#endif
            strip.bias = NULL;
            strip.start = strip.c.at;
        }
    }
}
