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
    const count a_row = p->a_row, a_step = p->a_step, b_row = p->b_row, b_run = p->b_run;
    const count c_row = p->c_row, c_run = p->c_run;
    vector sums[8][STRIP];
    UNROLLED(r, height) UNROLLED(v, vectors) sums[r][v] = splat(p->bias ? p->bias[i + r] : 0);
    if (p->start) {
        const float *start = p->start + i * c_row;
        UNROLLED(r, height) UNROLLED(v, vectors) {
            sums[r][v] += *(const vector *)(start + r * c_row + vector_offset(v, c_run));
        }
    }
    const float *run = p->a + i * a_row;
    const float *b = p->b;
    /* Where A's runs follow each other, they are taken as one. */
    const count run_length = p->a_run == BLOCK * a_step ? p->depth : BLOCK;
    for (count left = p->depth; left > 0; left -= run_length, run += p->a_run) {
        const float *a = run;
        for (count k = smaller(left, run_length); k; k--, a += a_step, b += b_row) {
            UNROLLED(r, height) UNROLLED(v, vectors) {
                const vector factor = *(const vector *)(b + vector_offset(v, b_run));
                sums[r][v] = multiply_add(splat(a[r * a_row]), factor, sums[r][v]);
            }
        }
    }
    float *c = p->c + i * c_row;
    UNROLLED(r, height) UNROLLED(v, vectors) {
        *(vector *)(c + r * c_row + vector_offset(v, c_run)) = sums[r][v];
    }
}

INLINE void multiply_strip(const Product *p, const int vectors) {
    count i = 0;
    if (vectors == 1) /* fewer than eight sums would wait for each other */
        for (; p->rows - i >= 8; i += 8) multiply_tile(p, i, 8, 1);
    /* The last eight rows are faster as 4 + 4 than as 6 + 2. */
    for (; p->rows - i >= HEIGHT && p->rows - i != 8; i += HEIGHT) multiply_tile(p, i, HEIGHT, vectors);
    for (; p->rows - i >= 4; i += 4) multiply_tile(p, i, 4, vectors);
    for (; p->rows - i >= 2; i += 2) multiply_tile(p, i, 2, vectors);
    for (; i < p->rows; i++) multiply_tile(p, i, 1, vectors);
}

void matrix_product(Product whole) {
    const count all_vectors = pieces_in(whole.columns, LANES);
    for (count first = 0; first < all_vectors; first += STRIP) {
        const count vectors = smaller(STRIP, all_vectors - first);
        Product strip = whole;
        strip.c += vector_offset(first, whole.c_run);
        if (whole.start) strip.start += vector_offset(first, whole.c_run);
        for (count k = 0; k < whole.depth; k += MOST_DEPTH) {
            strip.depth = smaller(MOST_DEPTH, whole.depth - k);
            strip.a = whole.a + k / BLOCK * whole.a_run;
            strip.b = whole.b + k * whole.b_row + vector_offset(first, whole.b_run);
            if (vectors == 1) multiply_strip(&strip, 1);
            if (vectors == 2) multiply_strip(&strip, 2);
#if STRIP == 4
            if (vectors == 3) multiply_strip(&strip, 3);
            if (vectors == 4) multiply_strip(&strip, 4);
#endif
            strip.bias = NULL;
            strip.start = strip.c;
        }
    }
}
