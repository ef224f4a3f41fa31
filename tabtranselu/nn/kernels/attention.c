/* softmax(Q K^T / sqrt(d_k)) V (the paper's Equation 2) for short sequences, and its gradients.

   A table has too few tokens to fill vector registers, so each lane holds another table row:
   eight rows are transposed into scratch memory, computed side by side, and transposed back.
   Tensors are (members, rows, tokens, pitch), of which `width` channels are read, so Q, K and V
   can be slices of one product. width is a multiple of 8; a head's width, of 4. */
#include "simd.h"

typedef struct {
    count tokens, padded, width, pitch, head_width;
    float scale;
} shape;

static shape shape_of(count tokens, count width, count heads) {
    /* The spare channels keep consecutive tokens out of the same cache sets. */
    return (shape){tokens, (tokens + 3) / 4 * 4, width, width + 2, width / heads,
                   1 / __builtin_sqrtf(width / heads)};
}

static void to_lanes(const shape *s, const float *from, count pitch, count rows, vec *to) {
    count row = s->tokens * pitch;
    for (count t = 0; t < s->tokens; t++)
        if (rows == LANES)
            for (count c = 0; c < s->width; c += LANES)
                transpose(from + t * pitch + c, row, (float *)(to + t * s->pitch + c), LANES);
        else
            for (count c = 0; c < s->width; c++)
                for (count r = 0; r < rows; r++) to[t * s->pitch + c][r] = from[r * row + t * pitch + c];
}

static void from_lanes(const shape *s, const vec *from, float *to, count pitch, count rows) {
    count row = s->tokens * pitch;
    for (count t = 0; t < s->tokens; t++)
        if (rows == LANES)
            for (count c = 0; c < s->width; c += LANES)
                transpose((const float *)(from + t * s->pitch + c), LANES, to + t * pitch + c, row);
        else
            for (count c = 0; c < s->width; c++)
                for (count r = 0; r < rows; r++) to[r * row + t * pitch + c] = from[t * s->pitch + c][r];
}

/* c = a b in every lane, in tiles of 2 x 4. The buffers are padded to whole tiles. */
INLINE void multiply(vec *c, count c_row, const vec *a, count a_row, count a_depth, const vec *b,
                     count b_depth, count b_column, count rows, count columns, count depth) {
    for (count i = 0; i < rows; i += 2)
        for (count j = 0; j < columns; j += 4) {
            vec sum[2][4];
            UNROLL for (int v = 0; v < 4; v++) sum[0][v] = sum[1][v] = splat(0);
            for (count k = 0; k < depth; k++)
                UNROLL for (int v = 0; v < 4; v++) UNROLL for (int r = 0; r < 2; r++)
                    sum[r][v] += a[(i + r) * a_row + k * a_depth] * b[k * b_depth + (j + v) * b_column];
            UNROLL for (int r = 0; r < 2; r++) UNROLL for (int v = 0; v < 4; v++)
                c[(i + r) * c_row + j + v] = sum[r][v];
        }
}

/* square = a b^T, over one head's channels */
static void compare(const shape *s, vec *square, const vec *a, const vec *b) {
    multiply(square, s->padded, a, s->pitch, 1, b, 1, s->pitch, s->tokens, s->tokens, s->head_width);
}

/* out = square b, or square^T b */
static void mix(const shape *s, vec *out, const vec *square, int transposed, const vec *b) {
    multiply(out, s->pitch, square, transposed ? 1 : s->padded, transposed ? s->padded : 1, b,
             s->pitch, 1, s->tokens, s->head_width, s->tokens);
}

static void attention_weights(const shape *s, vec *weights, const vec *q, const vec *k) {
    const count tokens = s->tokens, padded = s->padded;
    const float scale = s->scale;
    compare(s, weights, q, k);
    for (count i = 0; i < tokens; i += 4) { /* softmax, four queries at a time */
        vec *rows = weights + i * padded, top[4], total[4], e[4];
        FOUR top[u] = rows[u * padded], total[u] = splat(0);
        for (count j = 1; j < tokens; j++) FOUR top[u] = larger(top[u], rows[u * padded + j]);
        for (count j = 0; j < tokens; j++) {
            FOUR e[u] = (rows[u * padded + j] - top[u]) * scale;
            exp_negative(e);
            FOUR total[u] += rows[u * padded + j] = e[u];
        }
        FOUR total[u] = 1 / total[u];
        for (count j = 0; j < tokens; j++) FOUR rows[u * padded + j] *= total[u];
    }
}

static vec *zeroed(count vectors) { return memset(scratch(vectors * sizeof(vec)), 0, vectors * sizeof(vec)); }

void attention_forward(const float *query, const float *key, const float *value, float *out,
                       count query_pitch, count memory_pitch, count members, count rows,
                       count tokens, count width, count heads) {
    const shape s = shape_of(tokens, width, heads);
    const count size = s.padded * s.pitch;
    for (count m = 0; m < members; m++) {
        vec *q = zeroed(3 * size + s.padded * s.padded), *k = q + size, *v = k + size, *p = v + size;
        for (count first = 0; first < rows; first += LANES) {
            count n = least(LANES, rows - first), at = (m * rows + first) * tokens;
            to_lanes(&s, query + at * query_pitch, query_pitch, n, q);
            to_lanes(&s, key + at * memory_pitch, memory_pitch, n, k);
            to_lanes(&s, value + at * memory_pitch, memory_pitch, n, v);
            for (count h = 0; h < width; h += s.head_width) {
                attention_weights(&s, p, q + h, k + h);
                mix(&s, q + h, p, 0, v + h); /* the head's queries are no longer needed */
            }
            from_lanes(&s, q, out + at * width, width, n);
        }
        free(q);
    }
}

/* The weights are computed again, so training keeps no tokens x tokens matrix. */
void attention_backward(const float *query, const float *key, const float *value,
                        const float *d_out, float *d_query, float *d_key, float *d_value,
                        count query_pitch, count memory_pitch, count members, count rows,
                        count tokens, count width, count heads) {
    const shape s = shape_of(tokens, width, heads);
    const count size = s.padded * s.pitch, square = s.padded * s.padded;
    for (count m = 0; m < members; m++) {
        vec *q = zeroed(4 * size + 2 * square), *k = q + size, *v = k + size, *g = v + size;
        vec *p = g + size, *d_p = p + square;
        for (count first = 0; first < rows; first += LANES) {
            count n = least(LANES, rows - first), at = (m * rows + first) * tokens;
            to_lanes(&s, query + at * query_pitch, query_pitch, n, q);
            to_lanes(&s, key + at * memory_pitch, memory_pitch, n, k);
            to_lanes(&s, value + at * memory_pitch, memory_pitch, n, v);
            to_lanes(&s, d_out + at * width, width, n, g);
            for (count h = 0; h < width; h += s.head_width) {
                attention_weights(&s, p, q + h, k + h);
                compare(&s, d_p, g + h, v + h);
                for (count i = 0; i < tokens * s.padded; i += s.padded) { /* back through softmax */
                    vec mean = {0};
                    for (count j = i; j < i + tokens; j++) mean += p[j] * d_p[j];
                    for (count j = i; j < i + tokens; j++) d_p[j] = p[j] * (d_p[j] - mean) * s.scale;
                }
                /* Each gradient overwrites a buffer that has had its last use. */
                mix(&s, v + h, p, 1, g + h);
                mix(&s, g + h, d_p, 0, k + h);
                mix(&s, k + h, d_p, 1, q + h);
            }
            from_lanes(&s, g, d_query + at * query_pitch, query_pitch, n);
            from_lanes(&s, k, d_key + at * memory_pitch, memory_pitch, n);
            from_lanes(&s, v, d_value + at * memory_pitch, memory_pitch, n);
        }
        free(q);
    }
}
