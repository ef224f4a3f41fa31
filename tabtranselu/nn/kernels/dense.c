/* out = SELU(x W + bias + residual) in one pass, and its gradients.
   x is (members, rows, inputs); W is (members, inputs, outputs). outputs is a multiple of 8. */
#include "simd.h"

#define SELU_SCALE 1.0507009873554805f
#define SELU_FLOOR 1.7580993408473766f /* scale * alpha */
#define CHUNK 96                       /* rows handled while they are in the cache */

/* c = start + a b. a is read through two strides, so a transposed a needs no copy. */
typedef struct {
    const float *a, *b, *start;
    float *c;
    count a_row, a_depth, start_row, columns, depth;
} product;

#define DEFINE_STRIP(name, type, vectors)                                                  \
    INLINE void name##_tile(const product *p, count i, count j, const int height) {        \
        const int lanes = sizeof(type) / 4;                                                \
        const count columns = p->columns, a_row = p->a_row, a_depth = p->a_depth;          \
        type sum[6][vectors];                                                              \
        UNROLL for (int r = 0; r < height; r++) UNROLL for (int v = 0; v < vectors; v++)   \
            sum[r][v] = p->start ? *(type *)(p->start + (i + r) * p->start_row + j + v * lanes) \
                                 : (type){0};                                              \
        const float *a = p->a + i * a_row, *b = p->b + j;                                  \
        for (count k = p->depth; k; k--, a += a_depth, b += columns)                       \
            UNROLL for (int r = 0; r < height; r++) UNROLL for (int v = 0; v < vectors; v++) \
                sum[r][v] += a[r * a_row] * *(type *)(b + v * lanes);                      \
        float *c = p->c + i * columns + j;                                                 \
        UNROLL for (int r = 0; r < height; r++) UNROLL for (int v = 0; v < vectors; v++)   \
            *(type *)(c + r * columns + v * lanes) = sum[r][v];                            \
    }                                                                                      \
    static void name(const product *p, count rows, count j) {                              \
        count i = 0;                                                                       \
        for (; i + 6 <= rows; i += 6) name##_tile(p, i, j, 6);                             \
        for (; i + 4 <= rows; i += 4) name##_tile(p, i, j, 4);                             \
        for (; i < rows; i++) name##_tile(p, i, j, 1);                                     \
    }
DEFINE_STRIP(double_strip, wide, 2)
DEFINE_STRIP(single_strip, wide, 1)
DEFINE_STRIP(narrow_strip, vec, 1)

static void multiply(product p, count rows) {
    count j = 0;
    for (; j + 2 * WIDE <= p.columns; j += 2 * WIDE) double_strip(&p, rows, j);
    for (; j + WIDE <= p.columns; j += WIDE) single_strip(&p, rows, j);
    for (; j < p.columns; j += LANES) narrow_strip(&p, rows, j);
}

/* SELU(x) = scale * max(x, 0) + scale * alpha * (exp(min(x, 0)) - 1): the paper's Equation 4. */
INLINE void selu_of_four(float *z) {
    vec above[4], below[4];
    FOUR above[u] = larger(splat(0), AT(z + u * LANES));
    FOUR below[u] = AT(z + u * LANES) - above[u];
    exp_negative(below);
    FOUR AT(z + u * LANES) = above[u] * SELU_SCALE + (below[u] * SELU_FLOOR - SELU_FLOOR);
}

static void apply_selu(float *z, count size) {
    float rest[4 * LANES] = {0};
    count e = 0;
    for (; e + 4 * LANES <= size; e += 4 * LANES) selu_of_four(z + e);
    memcpy(rest, z + e, 4 * (size - e));
    selu_of_four(rest);
    memcpy(z + e, rest, 4 * (size - e));
}

void dense_forward(const float *x, const float *weight, const float *bias, const float *residual,
                   float *out, count members, count rows, count inputs, count outputs, count selu) {
    for (count m = 0; m < members; m++)
        for (count first = 0; first < rows; first += CHUNK) {
            count height = least(CHUNK, rows - first), row = m * rows + first;
            float *z = out + row * outputs;
            multiply((product){x + row * inputs, weight + m * inputs * outputs, bias + m * outputs,
                               z, inputs, 1, 0, outputs, inputs}, height);
            if (residual)
                for (count e = 0; e < height * outputs; e += LANES)
                    AT(z + e) += AT(residual + row * outputs + e);
            if (selu) apply_selu(z, height * outputs);
        }
}

/* out is NULL without SELU. d_sum receives the gradient before SELU, which is also the
   residual's; it and d_x may be NULL when they are not wanted. */
void dense_backward(const float *x, const float *weight, const float *out, const float *d_out,
                    float *d_sum, float *d_x, float *d_weight, float *d_bias, count members,
                    count rows, count inputs, count outputs) {
    for (count m = 0; m < members; m++) {
        const float *w = weight + m * inputs * outputs;
        float *d_w = d_weight + m * inputs * outputs, *d_b = d_bias + m * outputs;
        float *flipped = scratch(4 * (inputs + CHUNK) * outputs);
        if (d_x)
            for (count i = 0; i < inputs; i += LANES)
                for (count o = 0; o < outputs; o += LANES)
                    transpose(w + i * outputs + o, outputs, flipped + o * inputs + i, inputs);
        memset(d_b, 0, 4 * outputs);
        for (count first = 0; first < rows; first += CHUNK) {
            count height = least(CHUNK, rows - first), row = m * rows + first;
            const float *d_z = d_out + row * outputs;
            if (out) { /* SELU's slope follows from its output: no second exp */
                float *kept = d_sum ? d_sum + row * outputs : flipped + inputs * outputs;
                for (count e = 0; e < height * outputs; e += LANES) {
                    vec y = AT(out + row * outputs + e);
                    AT(kept + e) = AT(d_z + e) * pick(y > 0, splat(SELU_SCALE), y + SELU_FLOOR);
                }
                d_z = kept;
            }
            for (count o = 0; o < outputs; o += LANES) {
                vec sum = {0};
                for (count r = 0; r < height; r++) sum += AT(d_z + r * outputs + o);
                AT(d_b + o) += sum;
            }
            if (d_x)
                multiply((product){d_z, flipped, NULL, d_x + row * inputs, outputs, 1, 0, inputs,
                                   outputs}, height);
            multiply((product){x + row * inputs, d_z, first ? d_w : NULL, d_w, 1, inputs, outputs,
                               outputs, height}, inputs);
        }
        free(flipped);
    }
}
