/* A network as a list of layers, and a pass of a few rows through one of its members.
   structures.py explains the first four structures, and program.py fills them. */
#pragma once
#include "wide.h"

enum { NUMBERS, SINUSOIDS, VIEWS, PLACE, DENSE, ATTEND, NORMALISE, FLATTEN, MEAN };
enum { LINEAR, SELU, RELU };
#define NONE (-1)

typedef struct {
    float *values;
    count stride, rows, columns;
} parameter;

typedef struct {
    count kind, inputs[2], parameters[6], channels, tokens, activation, heads, dropped;
} layer;

typedef struct {
    const layer *layers;
    const parameter *parameters;
    const count *outputs, *first, *curve_first, *places;
    const float *trust, *bins, *curve_gain, *divisors;
    count n_layers, n_parameters, n_outputs, features, members, blocks;
    count columns, numeric, resolutions, own_tokens, cosines;
    double noise, category_gain, shared_gain;
} program;

typedef struct {
    const float *numbers;
    const int16_t *codes;
    const count *classes;
    const float *values, *weights;
    const count *index;
    count length;
} table;

/* A layer's output is (channels, blocks, tokens) vectors, a block being WIDE rows. So a dense
   layer is one matrix product, and attention needs no shuffling, however few the tokens. */
typedef struct {
    wide *value, *slope;
    count channels, tokens, length, pitch; /* a channel has `length` vectors, and takes up `pitch` */
    count last_use;
} tensor;

#define MOST_BLOCKS 4

typedef struct {
    wide *memory;
    count vectors;
} buffer;

typedef struct {
    const program *net;
    const table *data;
    count member, blocks, rows[MOST_BLOCKS * WIDE];
    tensor *tensors;   /* one for each layer */
    float **gradients; /* one for each parameter; NULL unless training */
    uint64_t key;      /* of this pass's noise and dropout */
    buffer *spare;
    count n_spare;
} pass;

#define EACH(i, n) for (count i = 0; i < (n); i++)

INLINE float *values_of(const pass *p, count parameter) {
    return p->net->parameters[parameter].values + p->member * p->net->parameters[parameter].stride;
}
INLINE const float *weights(const pass *p, const layer *l, int which) {
    return l->parameters[which] == NONE ? NULL : values_of(p, l->parameters[which]);
}
INLINE float *gradient(const pass *p, const layer *l, int which) { return p->gradients[l->parameters[which]]; }
INLINE tensor *input(const pass *p, const layer *l, int which) {
    return l->inputs[which] == NONE ? NULL : p->tensors + l->inputs[which];
}
INLINE count dropping(const pass *p, const layer *l) { return p->gradients ? l->dropped : 0; }
INLINE uint64_t key_of(const pass *p, const layer *l) { return key_for(p->key, l - p->net->layers); }

/* product.c: c = a b, plus a start. a is read a float at a time through two strides, so it may be
   transposed. b and c have `length` vectors in a row. */
typedef struct {
    const float *a;
    count a_row, a_depth;
    const wide *b;
    count b_pitch;
    wide *c;
    count c_pitch, rows, length, depth;
    const float *bias; /* one for each row, or NULL */
    const wide *onto;  /* laid out as c, which it may be; or NULL */
} matrices;
void matrix_product(matrices m);

/* passes.c */
pass begin_passes(const program *net, const table *data, count member);
void end_passes(pass *p);
void forward(pass *p, count first, count rows);
void backward(pass *p);
wide *take(pass *p, count vectors);
void give(pass *p, wide *memory, count vectors);
wide *slope_of(pass *p, tensor *t); /* to add to */

/* tokens.c, layers.c and attending.c. A backward function may overwrite its own output's slope. */
typedef void operation(pass *p, const layer *l, tensor *out);
operation numbers_forward, sinusoids_forward, sinusoids_backward, views_forward, views_backward;
operation place_forward, place_backward, layer_forward, layer_backward, attend_forward, attend_backward;
operation normalise_forward, normalise_backward, pool_forward, pool_backward;
