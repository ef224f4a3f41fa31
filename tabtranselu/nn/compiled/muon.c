/* Muon's orthogonalisation, as optimizer.py defines it.

   Each Newton-Schulz step multiplies X by a polynomial of G = X^T X. So the steps can be taken on G
   alone, which is small and symmetric, and their product applied to X once. */
#include "training.h"

/* c = a^T b, which must be symmetric: only its upper half is multiplied out. */
static void symmetric(wide *c, const wide *a, const wide *b, count length, count pitch, count depth) {
    EACH(i, length) {
        wide *corner = c + i * WIDE * pitch + i;
        matrix_product((matrices){(float *)(a + i), 1, pitch * WIDE, b + i, pitch, corner, pitch, WIDE, length - i, depth});
        for (count j = 1; j < length - i; j++) flip(corner + j, pitch, WIDE, corner + j * WIDE * pitch, pitch, WIDE);
    }
}

void muon_step(pass *p, float *values, const float *mean, count rows, count columns, float size) {
    const int tall = rows >= columns; /* X is held with its long side down */
    const count depth = tall ? rows : columns, side = tall ? columns : rows;
    const count length = vectors_for(side), pitch = length | 1, square = length * WIDE * pitch;
    const count needed = 2 * depth * pitch + 5 * square;
    wide *x = take(p, needed), *moved = x + depth * pitch, *gram = moved + depth * pitch;
    wide *factor = gram + square, *half = factor + square, *product = half + square, *next = product + square;
    wide squares = {0};
    EACH(k, depth) {
        float *row = (float *)(x + k * pitch);
        x[k * pitch + length - 1] = all(0);
        if (tall) memcpy(row, mean + k * columns, 4 * side);
        else EACH(s, side) row[s] = mean[s * columns + k];
        EACH(v, length) squares += x[k * pitch + v] * x[k * pitch + v];
    }
    const float scale = 1 / (__builtin_sqrtf(total_of(squares)) + 1e-12f);
    EACH(k, depth) EACH(v, length) x[k * pitch + v] *= scale;

    symmetric(gram, x, x, length, pitch, depth);
    EACH(step, 4) {
        wide *f = step ? factor : product;
        symmetric(f, gram, gram, length, pitch, side);
        EACH(k, side) {
            EACH(v, length) f[k * pitch + v] = 2.0315f * f[k * pitch + v] - 4.775f * gram[k * pitch + v];
            ((float *)(f + k * pitch))[k] += 3.4445f;
        }
        if (step < 3) symmetric(half, f, gram, length, pitch, side), symmetric(gram, half, f, length, pitch, side);
        if (step) {
            wide *before = product;
            symmetric(product = next, before, f, length, pitch, side);
            next = before;
        }
    }
    matrix_product((matrices){(float *)x, pitch * WIDE, 1, product, pitch, moved, pitch, depth, length, side});
    EACH(k, depth) {
        const float *row = (float *)(moved + k * pitch);
        if (tall) EACH(s, side) values[k * columns + s] -= size * row[s];
        else EACH(s, side) values[s * columns + k] -= size * row[s];
    }
    give(p, x, needed);
}
