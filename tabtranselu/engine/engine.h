/* A network as a list of layers, and a pass of some rows through one of its members.

   structures.py repeats Parameter, Layer, Program and Rows, field for field. */
#pragma once
#include "simd.h"

#define NONE (-1)
#define MOST_PARAMETERS 5 /* of a layer */

/* A matrix of weights that torch owns. A vector is a matrix of one row. */
typedef struct {
    float *values;       /* of member 0 */
    count member_stride; /* floats from one member's values to the next's */
    count rows, columns;
    count is_multiplied; /* whether it is a dense layer's weight */
} Parameter;

typedef struct Operation Operation;

typedef struct {
    const Operation *operation;
    count inputs[2];                   /* earlier layers, or NONE */
    count parameters[MOST_PARAMETERS]; /* places in Program.parameters, or NONE */
    count tokens, channels;            /* of its output */
    const void *settings;              /* each operation declares its own structure */
} Layer;

typedef struct {
    const Layer *layers;
    count n_layers;
    const Parameter *parameters;
    count n_parameters;
    const count *heads; /* the layers that give the outputs */
    count n_heads;
    count features; /* the layer that the heads read */
    count members;
    count pass_rows;   /* few enough for a pass to stay in the cache; a multiple of BLOCK */
    count whole_batch; /* whether training must pass a batch at once, as batch norm needs */
} Program;

/* An encoded table, and each member's list of rows in it. */
typedef struct {
    const float *numbers; /* (table rows, numeric columns, scalings) */
    const int16_t *codes; /* (table rows, columns) */
    count columns;
    const count *index; /* (members, length) */
    count length;
} Rows;

/* A layer's output: (blocks of rows, tokens, channels) blocks.

   A table has too few tokens, and a token too few channels, to fill a vector. So each lane holds
   another row. The channels of one token in one block of rows are a panel. */
typedef struct {
    block *value;
    block *gradient; /* NULL until a later layer has passed one back */
    block *saved;    /* what the backward pass needs besides the inputs and the output */
    count tokens, channels, panels;
    count size, saved_size; /* in blocks */
    count last_reader;
} Tensor;

typedef struct {
    block *memory;
    count size;
} Buffer;

typedef struct {
    const Program *program;
    const Rows *data;
    count member;
    count n_rows, blocks;
    count *rows;       /* their places in the table. The last fills up the last block. */
    Tensor *tensors;   /* one for each layer */
    float **gradients; /* one for each parameter; NULL unless training */
    uint64_t key;      /* of this pass's noise and dropout */
    Buffer *spares;
    count n_spares;
} Pass;

struct Operation {
    void (*forward)(Pass *pass, const Layer *layer, Tensor *out);
    /* It adds to the gradients of the parameters and the inputs, and may use up out->gradient. */
    void (*backward)(Pass *pass, const Layer *layer, Tensor *out);
    /* Whether out->value starts as the first input's value, which no other layer may then read. */
    int in_place;
};

/* The vectors of some blocks, for an operation that treats all elements alike. */
INLINE vector *vectors_of(const block *blocks) { return (vector *)blocks; }

INLINE int is_training(const Pass *pass) { return pass->gradients != NULL; }

INLINE Tensor *input_of(const Pass *pass, const Layer *layer, int which) {
    if (layer->inputs[which] == NONE) return NULL;
    return pass->tensors + layer->inputs[which];
}

INLINE const float *weights_of(const Pass *pass, const Layer *layer, int which) {
    if (layer->parameters[which] == NONE) return NULL;
    const Parameter *parameter = pass->program->parameters + layer->parameters[which];
    return parameter->values + pass->member * parameter->member_stride;
}

INLINE float *gradient_of(const Pass *pass, const Layer *layer, int which) {
    if (layer->parameters[which] == NONE) return NULL;
    return pass->gradients[layer->parameters[which]];
}

/* The floats from one row of a parameter's gradient to the next. A product writes whole vectors. */
INLINE count gradient_pitch(const Parameter *parameter) {
    if (!parameter->is_multiplied) return parameter->columns;
    return pieces_in(parameter->columns, LANES) * LANES;
}

/* passes.c */
void *allocate(count bytes);
Pass begin_passes(const Program *program, const Rows *data, count member, count most_rows);
void end_passes(Pass *pass);
void run_forward(Pass *pass, count first, count n_rows);
void run_backward(Pass *pass);
uint64_t layer_key(const Pass *pass, const Layer *layer);
block *take_blocks(Pass *pass, count size);
block *take_zeros(Pass *pass, count size);
void return_blocks(Pass *pass, block *memory, count size);
block *take_saved(Pass *pass, Tensor *tensor, count size);
void add_gradient(Pass *pass, Tensor *to, block *gradient);
void hand_gradient(Pass *pass, Tensor *from, Tensor *to);

/* threads.c */
void in_parallel(void (*work)(void *request, count task), void *request, count tasks,
                 count threads);

/* muon.c */
void muon_step(Pass *pass, float *values, const float *mean, count rows, count columns, float size);

/* product.c. Strides count floats. Columns come in runs of 16, which need not follow each other. */

/* A matrix that is read a float at a time, so it may be a transposed one.
   Element (i, j) is at[i * row + j / 16 * run + j % 16 * step]. */
typedef struct {
    const float *at;
    count row, run, step;
} ByFloat;

/* A matrix that is read or written a vector at a time, so a row must have room for a whole last
   one. Element (i, j) is at[i * row + j / 16 * run + j % 16]. */
typedef struct {
    float *at;
    count row, run;
} ByVector;

/* C = bias + start + A B, where A is (rows, depth) and B is (depth, columns). */
typedef struct {
    ByFloat a;
    ByVector b, c;
    count rows, columns, depth;
    const float *bias;  /* one for each row, or NULL */
    const float *start; /* laid out as C, which it may be; or NULL */
} Product;

INLINE ByFloat as_stored(const float *at, count pitch) { return (ByFloat){at, pitch, BLOCK, 1}; }
INLINE ByFloat as_transposed(const float *at, count pitch) {
    return (ByFloat){at, 1, BLOCK * pitch, pitch};
}
INLINE ByVector by_rows(const float *at, count pitch) {
    return (ByVector){(float *)at, pitch, BLOCK};
}

/* Panels side by side: a row for each channel, and 16 columns for each panel. */
INLINE ByVector by_panels(const block *at, count channels) {
    return (ByVector){(float *)at, BLOCK, BLOCK * channels};
}

void matrix_product(Product product);
