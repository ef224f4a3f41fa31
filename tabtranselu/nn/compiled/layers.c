/* Dense layers, LayerNorm and pooling. */
#include "program.h"

#define SELU_SCALE 1.0507009873554805f
#define SELU_FLOOR 1.7580993408473766f /* scale * alpha */

/* The paper's Equation 4. */
INLINE wide selu(wide x) {
    wide above = higher(all(0), x);
    return above * SELU_SCALE + (exp_below_zero(x - above) * SELU_FLOOR - SELU_FLOOR);
}

/* activation(residual + dropout(x W + bias)) */
void layer_forward(pass *p, const layer *l, tensor *out) {
    const tensor *x = input(p, l, 0), *residual = input(p, l, 1);
    const count dropped = dropping(p, l), length = out->length;
    matrix_product((matrices){weights(p, l, 0), 1, out->channels, x->value, x->pitch, out->value,
                              out->pitch, out->channels, length, x->channels, weights(p, l, 1),
                              residual && !dropped ? residual->value : NULL});
    EACH(c, out->channels) {
        wide *z = out->value + c * out->pitch;
        if (dropped) drop(z, length, dropped, key_for(key_of(p, l), c));
        if (dropped && residual) EACH(n, length) z[n] += residual->value[c * out->pitch + n];
        if (l->activation == SELU) EACH(n, length) z[n] = selu(z[n]);
        if (l->activation == RELU) EACH(n, length) z[n] = higher(all(0), z[n]);
    }
}

/* The gradients of W and the bias sum over rows, which must leave the lanes for that. */
static void add_gradients(pass *p, const layer *l, const tensor *x, const tensor *out) {
    const count outputs = out->channels, rows = out->length * WIDE;
    const count length = vectors_for(outputs), pitch = length | 1, size = (rows + x->channels + 1) * pitch;
    wide *by_row = take(p, size), *sums = by_row + rows * pitch, *bias = sums + x->channels * pitch;
    EACH(v, length) {
        const wide *slope = out->slope + v * WIDE * out->pitch;
        wide sum = {0};
        EACH(n, out->length) {
            wide *to = by_row + n * WIDE * pitch + v, part = {0};
            flip(slope + n, out->pitch, outputs - v * WIDE, to, pitch, WIDE);
            EACH_VECTOR(WIDE) part += to[i * pitch];
            sum += part;
        }
        bias[v] = sum;
    }
    float *d_weight = gradient(p, l, 0), *d_bias = gradient(p, l, 1);
    EACH(o, outputs) d_bias[o] += ((float *)bias)[o];
    matrices m = {(float *)x->value, x->pitch * WIDE, 1, by_row, pitch, sums, pitch, x->channels, length, rows};
    if (outputs % WIDE == 0) m.onto = m.c = (wide *)d_weight, m.c_pitch = length;
    matrix_product(m);
    if (!m.onto) EACH(i, x->channels) EACH(o, outputs) d_weight[i * outputs + o] += ((float *)(sums + i * pitch))[o];
    give(p, by_row, size);
}

void layer_backward(pass *p, const layer *l, tensor *out) {
    tensor *x = input(p, l, 0), *residual = input(p, l, 1);
    const count length = out->length;
    const int adding = residual && residual->slope;
    if (residual && !adding) residual->slope = take(p, out->channels * out->pitch);
    EACH(c, out->channels) {
        const wide *y = out->value + c * out->pitch; /* the slope follows from the output */
        wide *d = out->slope + c * out->pitch, *passed = residual ? residual->slope + c * out->pitch : NULL;
        if (l->activation == SELU) EACH(n, length) d[n] *= where(y[n] > 0, all(SELU_SCALE), y[n] + SELU_FLOOR);
        if (l->activation == RELU) EACH(n, length) d[n] = where(y[n] > 0, d[n], all(0));
        if (adding) EACH(n, length) passed[n] += d[n];
        else if (passed) EACH(n, length) passed[n] = d[n];
        if (l->dropped) drop(d, length, l->dropped, key_for(key_of(p, l), c));
    }
    add_gradients(p, l, x, out);
    const wide *onto = x->slope;
    if (!onto) x->slope = take(p, x->channels * x->pitch);
    matrix_product((matrices){weights(p, l, 0), out->channels, 1, out->slope, out->pitch, x->slope,
                              x->pitch, x->channels, length, out->channels, NULL, onto});
}

#define EACH_CHANNEL for (count c = 0, at = n; c < out->channels; c++, at += out->pitch)

/* Gives 1 / the standard deviation over token n's channels. */
static wide moments(const tensor *out, count n, wide *mean) {
    wide sum = {0}, squares = {0};
    EACH_CHANNEL sum += out->value[at];
    *mean = sum / (float)out->channels;
    EACH_CHANNEL squares += (out->value[at] - *mean) * (out->value[at] - *mean);
    return 1 / root_of(squares / (float)out->channels + 1e-5f);
}

void normalise_forward(pass *p, const layer *l, tensor *out) {
    const tensor *x = input(p, l, 0);
    const float *gain = weights(p, l, 0), *bias = weights(p, l, 1);
    EACH(n, out->length) {
        wide mean, scale = moments(x, n, &mean);
        EACH_CHANNEL out->value[at] = (x->value[at] - mean) * scale * gain[c] + bias[c];
    }
}

void normalise_backward(pass *p, const layer *l, tensor *out) {
    tensor *x = input(p, l, 0);
    const float *gain = weights(p, l, 0), share = 1.0f / out->channels;
    wide *d_x = slope_of(p, x), *standard = out->value, *d = out->slope;
    EACH(n, out->length) {
        wide mean, scale = moments(x, n, &mean), along = {0}, level = {0};
        EACH_CHANNEL {
            standard[at] = (x->value[at] - mean) * scale;
            level += d[at] * gain[c], along += d[at] * gain[c] * standard[at];
        }
        EACH_CHANNEL d_x[at] += (d[at] * gain[c] - (level + along * standard[at]) * share) * scale;
    }
    EACH(c, out->channels) {
        wide d_gain = {0}, d_bias = {0};
        EACH(n, out->length) d_gain += d[c * out->pitch + n] * standard[c * out->pitch + n], d_bias += d[c * out->pitch + n];
        gradient(p, l, 0)[c] += total_of(d_gain), gradient(p, l, 1)[c] += total_of(d_bias);
    }
}

/* Tokens become the head's inputs: side by side, or their mean. */
#define EACH_POOLED(x, out)                                                          \
    const float share = l->kind == MEAN ? 1.0f / x->tokens : 1;                      \
    EACH(c, x->channels) EACH(b, p->blocks)                                          \
    for (count t = 0, from = c * x->pitch + b * x->tokens, to = c * out->pitch + b; t < x->tokens; \
         t++, from++, to += l->kind == MEAN ? 0 : x->channels * out->pitch)

void pool_forward(pass *p, const layer *l, tensor *out) {
    const tensor *x = input(p, l, 0);
    EACH_POOLED(x, out) out->value[to] = x->value[from] * share + (t && l->kind == MEAN ? out->value[to] : all(0));
}

void pool_backward(pass *p, const layer *l, tensor *out) {
    tensor *x = input(p, l, 0); /* no other layer reads it */
    x->slope = take(p, x->channels * x->pitch);
    EACH_POOLED(x, out) x->slope[from] = out->slope[to] * share;
}
