/* Muon's step, as training/optimizer.py defines it.

   Each Newton-Schulz iteration multiplies X by a polynomial of G = X^T X. So the iterations can run
   on G alone, which is small and symmetric, and their product is applied to X once. */
#include "engine.h"

#define ITERATIONS 4

/* Each matrix here has `side` columns, in rows of `pitch` blocks. */
typedef struct {
    count side, pitch;
} Shape;

/* c = a^T b, which must be symmetric: squares below the diagonal are copied from above it. */
static void symmetric_product(Shape shape, block *c, const block *a, const block *b, count depth) {
    const count pitch = shape.pitch * BLOCK;
    for (count first = 0; first < shape.side; first += BLOCK) {
        const count rows = smaller(BLOCK, shape.side - first);
        float *corner = (float *)c + first * pitch + first;
        matrix_product((Product){
            .a = as_transposed((const float *)a + first, pitch),
            .b = by_rows((const float *)b + first, pitch),
            .c = by_rows(corner, pitch),
            .rows = rows,
            .columns = shape.side - first,
            .depth = depth,
        });
        transpose(corner + rows, pitch, corner + rows * pitch, pitch, rows,
                  shape.side - first - rows);
    }
}

/* factor = 3.4445 I - 4.775 G + 2.0315 G^2 */
static void find_factor(Shape shape, block *factor, const block *gram) {
    const count vectors = pieces_in(shape.side, LANES);
    symmetric_product(shape, factor, gram, gram, shape.side);
    EACH(k, shape.side) {
        vector *row = vectors_of(factor + k * shape.pitch);
        const vector *gram_row = vectors_of(gram + k * shape.pitch);
        EACH(v, vectors) row[v] = multiply_add(row[v], splat(2.0315f), -4.775f * gram_row[v]);
        ((float *)row)[k] += 3.4445f;
    }
}

/* The product of all the iterations' factors. `squares` has room for five matrices. */
static const block *iterate(Shape shape, const block *x, count depth, block *squares) {
    const count size = shape.side * shape.pitch;
    block *gram = squares;
    block *factor = squares + size;
    block *half = squares + 2 * size;
    block *product = squares + 3 * size;
    block *next_product = squares + 4 * size;
    symmetric_product(shape, gram, x, x, depth);
    find_factor(shape, product, gram);
    const block *last_factor = product;
    EACH(iteration, ITERATIONS - 1) {
        symmetric_product(shape, half, last_factor, gram, shape.side);
        symmetric_product(shape, gram, half, last_factor, shape.side);
        find_factor(shape, factor, gram);
        last_factor = factor;
        symmetric_product(shape, next_product, product, factor, shape.side);
        block *spare = product;
        product = next_product;
        next_product = spare;
    }
    return product;
}

/* Divide by the Frobenius norm. The ends of the rows' last blocks must be zero. */
static void normalise(Shape shape, block *x, count depth) {
    const count blocks = pieces_in(shape.side, BLOCK);
    block squares = {0};
    EACH(k, depth)
        EACH(i, blocks)
            UNROLLED(p, PARTS) {
                const vector value = x[k * shape.pitch + i].part[p];
                squares.part[p] = multiply_add(value, value, squares.part[p]);
            }
    const float scale = 1 / (__builtin_sqrtf(sum_of_block(&squares)) + 1e-12f);
    EACH(k, depth)
        EACH(i, blocks)
            UNROLLED(p, PARTS) x[k * shape.pitch + i].part[p] *= scale;
}

/* values -= size * (mean, orthogonalised). Both are (rows, columns). */
void muon_step(Pass *pass, float *values, const float *mean, count rows, count columns,
               float size) {
    const int is_tall = rows >= columns; /* X is held with its long side down */
    const count depth = is_tall ? rows : columns;
    const count side = smaller(rows, columns);
    const count blocks = pieces_in(side, BLOCK);
    const Shape shape = {side, blocks | 1}; /* odd, or the rows would share cache sets */
    const count pitch = shape.pitch * BLOCK;
    const count scratch_size = (2 * depth + 5 * side) * shape.pitch;
    block *x = take_blocks(pass, scratch_size);
    block *step = x + depth * shape.pitch;
    block *squares = step + depth * shape.pitch;

    EACH(k, depth) x[k * shape.pitch + blocks - 1] = (block){0};
    if (is_tall)
        EACH(k, depth) memcpy(x + k * shape.pitch, mean + k * columns, side * sizeof(float));
    else transpose(mean, columns, x->row, pitch, rows, columns);
    normalise(shape, x, depth);
    const block *factors = iterate(shape, x, depth, squares);
    matrix_product((Product){
        .a = as_stored(x->row, pitch),
        .b = by_rows(factors->row, pitch),
        .c = by_rows(step->row, pitch),
        .rows = depth,
        .columns = side,
        .depth = side,
    });
    EACH(k, depth) {
        const float *row = (const float *)(step + k * shape.pitch);
        if (is_tall)
            EACH(s, side) values[k * columns + s] -= size * row[s];
        else
            EACH(s, side) values[s * columns + k] -= size * row[s];
    }
    return_blocks(pass, x, scratch_size);
}
