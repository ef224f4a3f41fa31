/* The matrix product behind every dense layer, its gradients, and Muon. */
#include "program.h"

/* A tile is 6 rows of up to STRIP vectors: as many sums as the registers hold. */
#if WIDE == 16 || defined __aarch64__
#define STRIP 4
#else
#define STRIP 2
#endif
#define DEPTH (1792 / WIDE * 4 / STRIP) /* rows of a strip of b that stay in the first cache */

INLINE void tile(const matrices *m, count i, const int height, const int length) {
    const count a_row = m->a_row, a_depth = m->a_depth, b_pitch = m->b_pitch, c_pitch = m->c_pitch;
    wide sum[6][STRIP];
#define EACH_SUM UNROLL for (int r = 0; r < height; r++) UNROLL for (int v = 0; v < length; v++)
    EACH_SUM sum[r][v] = all(m->bias ? m->bias[i + r] : 0);
    if (m->onto) EACH_SUM sum[r][v] += m->onto[(i + r) * c_pitch + v];
    const float *a = m->a + i * a_row;
    const wide *b = m->b;
    for (count k = m->depth; k; k--, a += a_depth, b += b_pitch) EACH_SUM sum[r][v] += a[r * a_row] * b[v];
    wide *c = m->c + i * c_pitch;
    EACH_SUM c[r * c_pitch + v] = sum[r][v];
}

INLINE void strip(const matrices *m, const int length) {
    count i = 0;
    for (; m->rows - i >= 6 && m->rows - i != 8; i += 6) tile(m, i, 6, length);
    for (; m->rows - i >= 4; i += 4) tile(m, i, 4, length);
    for (; i < m->rows; i++) tile(m, i, 1, length);
}

/* The next of the fewest equal pieces that are at most this long. */
INLINE count piece(count left, count most) {
    count pieces = (left + most - 1) / most;
    return (left + pieces - 1) / pieces;
}

void matrix_product(matrices m) {
    for (count j = 0, length; j < m.length; j += length) {
        length = piece(m.length - j, STRIP);
        matrices part = m;
        part.c += j;
        if (m.onto) part.onto += j;
        for (count k = 0; k < m.depth; k += part.depth, part.bias = NULL, part.onto = part.c) {
            part.depth = piece(m.depth - k, DEPTH);
            part.a = m.a + k * m.a_depth, part.b = m.b + k * m.b_pitch + j;
            if (length == 1) strip(&part, 1);
            if (length == 2) strip(&part, 2);
#if STRIP == 4
            if (length == 3) strip(&part, 3);
            if (length == 4) strip(&part, 4);
#endif
        }
    }
}
