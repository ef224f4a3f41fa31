/* Activations, which work in place, and dropout. */
#include "engine.h"
#include "random.h"

#define SELU_SCALE 1.0507009873554805f
#define SELU_FLOOR 1.7580993408473766f /* scale * alpha */

/* The paper's Equation 4. */
static void selu_forward(Pass *pass, const Layer *layer, Tensor *out) {
    vector *x = vectors_of(out->value);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) {
        const vector above = maximum(splat(0), x[i]);
        const vector exponential = exp_below_zero(x[i] - above);
        const vector below = multiply_add(exponential, splat(SELU_FLOOR), splat(-SELU_FLOOR));
        x[i] = multiply_add(above, splat(SELU_SCALE), below);
    }
}

/* The slope follows from the output, without a second exp. */
static void selu_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const vector *y = vectors_of(out->value);
    vector *gradient = vectors_of(out->gradient);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) gradient[i] *= where(y[i] > 0, splat(SELU_SCALE), y[i] + SELU_FLOOR);
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation selu = {selu_forward, selu_backward, .in_place = 1};

static void relu_forward(Pass *pass, const Layer *layer, Tensor *out) {
    vector *x = vectors_of(out->value);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) x[i] = maximum(splat(0), x[i]);
}

static void relu_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const vector *y = vectors_of(out->value);
    vector *gradient = vectors_of(out->gradient);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) gradient[i] = where(y[i] > 0, gradient[i], splat(0));
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation relu = {relu_forward, relu_backward, .in_place = 1};

/* x times the normal distribution function of x. It saves its slopes for the backward pass.
   The tail is Abramowitz and Stegun's formula 26.2.17, which is within 1e-7. */
static void gelu_forward(Pass *pass, const Layer *layer, Tensor *out) {
    static const float TAIL[] = {1.330274429f, -1.821255978f, 1.781477937f, -0.356563782f,
                                 0.319381530f};
    vector *values = vectors_of(out->value);
    vector *slopes = vectors_of(take_saved(pass, out, out->size));
    const count vectors = out->size * PARTS;
    EACH(i, vectors) {
        const vector x = values[i];
        const vector density = exp_below_zero(x * x * -0.5f) * 0.39894228f;
        const vector t = 1 / multiply_add(maximum(x, -x), splat(0.2316419f), splat(1));
        const vector tail = density * (t * polynomial(t, TAIL, 5));
        const vector probability = where(x > 0, 1 - tail, tail);
        values[i] = x * probability;
        slopes[i] = multiply_add(x, density, probability);
    }
}

static void gelu_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const vector *slopes = vectors_of(out->saved);
    vector *gradient = vectors_of(out->gradient);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) gradient[i] *= slopes[i];
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation gelu = {gelu_forward, gelu_backward, .in_place = 1};

typedef struct {
    count dropped; /* of every 2^16 elements */
} DropoutSettings;

/* The first input after dropout, plus the second if there is one. */
static void dropout_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const DropoutSettings *settings = layer->settings;
    const int dropping = is_training(pass) && settings->dropped;
    const Dropout dropout = dropout_of(layer_key(pass, layer), settings->dropped);
    const Tensor *residual = input_of(pass, layer, 1);
    const vector *added = residual ? vectors_of(residual->value) : NULL;
    const vector *x = vectors_of(input_of(pass, layer, 0)->value);
    vector *y = vectors_of(out->value);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) {
        vector value = x[i];
        if (dropping) value = after_dropout(dropout, value, i * LANES);
        if (added) value += added[i];
        y[i] = value;
    }
}

static void dropout_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const DropoutSettings *settings = layer->settings;
    const Dropout dropout = dropout_of(layer_key(pass, layer), settings->dropped);
    const vector *d_out = vectors_of(out->gradient);
    block *d_x = take_blocks(pass, out->size);
    const count vectors = out->size * PARTS;
    EACH(i, vectors) vectors_of(d_x)[i] = after_dropout(dropout, d_out[i], i * LANES);
    add_gradient(pass, input_of(pass, layer, 0), d_x);
    Tensor *residual = input_of(pass, layer, 1);
    if (residual) hand_gradient(pass, out, residual);
}

EXPORT const Operation dropout = {dropout_forward, dropout_backward};
