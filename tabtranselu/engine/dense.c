/* A dense layer on each token: x W + bias, plus the second input if there is one. */
#include "engine.h"

enum { WEIGHT, BIAS };

#define CHUNK 18 /* panels that the backward pass handles while they are in the cache */

static void dense_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const Tensor *x = input_of(pass, layer, 0);
    const Tensor *residual = input_of(pass, layer, 1);
    matrix_product((Product){
        .a = as_transposed(weights_of(pass, layer, WEIGHT), out->channels),
        .b = by_panels(x->value, x->channels),
        .c = by_panels(out->value, out->channels),
        .rows = out->channels,
        .columns = BLOCK * out->panels,
        .depth = x->channels,
        .bias = weights_of(pass, layer, BIAS),
        .start = residual ? residual->value->row : NULL,
    });
}

/* Some panels of a dense layer, in the backward pass. */
typedef struct {
    const block *x, *d_out;
    count panels, inputs, outputs;
} Chunk;

static void add_bias_gradient(const Chunk *chunk, float *d_bias) {
    EACH(o, chunk->outputs) {
        block sum = {0};
        EACH(panel, chunk->panels) {
            UNROLLED(p, PARTS) sum.part[p] += chunk->d_out[panel * chunk->outputs + o].part[p];
        }
        d_bias[o] += sum_of_block(&sum);
    }
}

/* d_weight += x^T d_out. That sums over rows, so d_out is first transposed out of the lanes. */
static void add_weight_gradient(Pass *pass, const Chunk *chunk, float *d_weight, count pitch) {
    const count rows = chunk->panels * BLOCK;
    const count runs = pieces_in(chunk->outputs, BLOCK);
    block *by_row = take_blocks(pass, runs * rows);
    EACH(panel, chunk->panels) {
        /* x has left the cache since the forward pass, and the product jumps about in it. */
        if (chunk->inputs <= BLOCK)
            EACH(i, chunk->inputs) __builtin_prefetch(chunk->x + panel * chunk->inputs + i);
        EACH(run, runs) {
            const float *from = chunk->d_out[panel * chunk->outputs + run * BLOCK].row;
            float *to = by_row[run * rows + panel * BLOCK].row;
            const count channels = chunk->outputs - run * BLOCK;
            if (channels >= BLOCK) transpose(from, BLOCK, to, BLOCK, BLOCK, BLOCK); /* unrolled */
            else transpose(from, BLOCK, to, BLOCK, channels, BLOCK);
        }
    }
    matrix_product((Product){
        .a = {chunk->x->row, .row = BLOCK, .run = BLOCK * chunk->inputs, .step = 1},
        .b = by_panels(by_row, rows),
        .c = by_rows(d_weight, pitch),
        .rows = chunk->inputs,
        .columns = chunk->outputs,
        .depth = rows,
        .start = d_weight,
    });
    return_blocks(pass, by_row, runs * rows);
}

/* d_x = d_out W^T, which is added to d_x if `adding`. */
static void find_input_gradient(const Chunk *chunk, const float *weight, block *d_x, int adding) {
    matrix_product((Product){
        .a = as_stored(weight, chunk->outputs),
        .b = by_panels(chunk->d_out, chunk->outputs),
        .c = by_panels(d_x, chunk->inputs),
        .rows = chunk->inputs,
        .columns = BLOCK * chunk->panels,
        .depth = chunk->outputs,
        .start = adding ? d_x->row : NULL,
    });
}

static void dense_backward(Pass *pass, const Layer *layer, Tensor *out) {
    Tensor *x = input_of(pass, layer, 0);
    Tensor *residual = input_of(pass, layer, 1);
    const int adding = x->gradient != NULL;
    if (!adding) x->gradient = take_blocks(pass, x->size);
    const count pitch = gradient_pitch(pass->program->parameters + layer->parameters[WEIGHT]);
    for (count first = 0; first < out->panels; first += CHUNK) {
        const Chunk chunk = {
            .x = x->value + first * x->channels,
            .d_out = out->gradient + first * out->channels,
            .panels = smaller(CHUNK, out->panels - first),
            .inputs = x->channels,
            .outputs = out->channels,
        };
        find_input_gradient(&chunk, weights_of(pass, layer, WEIGHT),
                            x->gradient + first * x->channels, adding);
        add_bias_gradient(&chunk, gradient_of(pass, layer, BIAS));
        add_weight_gradient(pass, &chunk, gradient_of(pass, layer, WEIGHT), pitch);
    }
    if (residual) hand_gradient(pass, out, residual);
}

EXPORT const Operation dense = {dense_forward, dense_backward};
