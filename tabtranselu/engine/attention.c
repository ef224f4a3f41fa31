/* softmax(Q K^T / sqrt(d_k)) V: the paper's Equation 2.

   Q is the first channels of the first input. K and V are the last channels of the second, which
   may be the same tensor. With few tokens, the weights are saved for the backward pass. With more,
   it computes them again, a few queries at a time, so memory does not grow with their square. */
#include "engine.h"
#include "random.h"

#define QUERIES 16             /* at a time */
#define HEIGHT (REGISTERS / 8) /* a tile is HEIGHT x 4 sums */

typedef struct {
    count heads;
    count dropped; /* of every 2^16 weights */
} AttentionSettings;

/* A matrix in each lane. Element (i, j) is at[i * row + j * column]. */
typedef struct {
    vector *at;
    count row, column;
} Matrix;

INLINE Matrix transposed(Matrix m) { return (Matrix){m.at, m.column, m.row}; }
INLINE Matrix from_row(Matrix m, count i) { return (Matrix){m.at + i * m.row, m.row, m.column}; }
INLINE vector *element(Matrix m, count i, count j) { return m.at + i * m.row + j * m.column; }

/* c = a b in each lane, or c += a b. */
typedef struct {
    Matrix c, a, b;
    count rows, columns, depth;
    int adding;
} LaneProduct;

INLINE void multiply_tile(LaneProduct p, count i, count j, const int height, const int width) {
    vector sums[HEIGHT][4];
    UNROLLED(r, height)
        UNROLLED(u, width) sums[r][u] = splat(0);
    if (p.adding)
        UNROLLED(r, height)
            UNROLLED(u, width) sums[r][u] = *element(p.c, i + r, j + u);
    EACH(k, p.depth)
        UNROLLED(r, height)
            UNROLLED(u, width) {
                sums[r][u] =
                    multiply_add(*element(p.a, i + r, k), *element(p.b, k, j + u), sums[r][u]);
            }
    UNROLLED(r, height)
        UNROLLED(u, width) *element(p.c, i + r, j + u) = sums[r][u];
}

INLINE void multiply_rows(LaneProduct p, count i, const int height) {
    count j = 0;
    for (; j + 4 <= p.columns; j += 4) multiply_tile(p, i, j, height, 4);
    for (; j + 2 <= p.columns; j += 2) multiply_tile(p, i, j, height, 2);
    for (; j < p.columns; j++) multiply_tile(p, i, j, height, 1);
}

INLINE void multiply(LaneProduct p) {
    count i = 0;
    for (; i + HEIGHT <= p.rows; i += HEIGHT) multiply_rows(p, i, HEIGHT);
    for (; i < p.rows; i++) multiply_rows(p, i, 1);
}

/* One head, for one vector of rows. */
typedef struct {
    count tokens, width;
    count block, part, first_channel;
    count first_weight; /* the index of its first weight, for dropout */
    float scale;
    Dropout dropout;
    int saves_weights;
    /* Copies (tokens, width). Where they lie in their tensors, all tokens may share a cache set. */
    vector *query, *key, *value, *d_out;
    vector *weights, *d_weights; /* (QUERIES, tokens) */
} Head;

INLINE Matrix by_channel(const Head *head, vector *at) { return (Matrix){at, head->width, 1}; }
INLINE Matrix by_key(const Head *head, vector *at) { return (Matrix){at, head->tokens, 1}; }

/* The head's channels from `offset`, in a tensor's value or gradient: (tokens, width). */
INLINE Matrix slice(const Head *head, const Tensor *tensor, block *memory, count offset) {
    block *first =
        memory + head->block * head->tokens * tensor->channels + offset + head->first_channel;
    return (Matrix){first->part + head->part, tensor->channels * PARTS, PARTS};
}

INLINE void copy_slice(const Head *head, Matrix from, vector *to) {
    const count tokens = head->tokens, width = head->width;
    EACH(t, tokens)
        EACH(c, width) to[t * width + c] = *element(from, t, c);
}

/* The weights of the queries from `first` on. */
INLINE void find_weights(const Head *head, count first, count queries) {
    const count tokens = head->tokens;
    const float scale = head->scale;
    vector *weights = head->weights;
    multiply((LaneProduct){by_key(head, weights), from_row(by_channel(head, head->query), first),
                           transposed(by_channel(head, head->key)), queries, tokens, head->width});
    EACH(i, queries) {
        vector *row = weights + i * tokens;
        vector highest = row[0];
        EACH(j, tokens) highest = maximum(highest, row[j]);
        EACH(j, tokens) row[j] = (row[j] - highest) * scale;
    }
    EACH(n, queries * tokens) weights[n] = exp_below_zero(weights[n]);
    EACH(i, queries) {
        vector *row = weights + i * tokens;
        vector sum = {0};
        EACH(j, tokens) sum += row[j];
        const vector share = 1 / sum;
        EACH(j, tokens) row[j] *= share;
    }
}

/* The dropout of the queries from `first` on, applied to their weights or to the weights'
 * gradients. */
INLINE void drop_weights(const Head *head, vector *weights, count first, count queries) {
    if (!head->dropout.dropped) return;
    const count start = head->first_weight + first * head->tokens * BLOCK;
    EACH(n, queries * head->tokens)
        weights[n] = after_dropout(head->dropout, weights[n], start + n * BLOCK);
}

/* out = weights V */
INLINE void head_forward(const Head *head, Tensor *out) {
    const count tokens = head->tokens;
    for (count first = 0; first < tokens; first += QUERIES) {
        const count queries = smaller(QUERIES, tokens - first);
        find_weights(head, first, queries);
        drop_weights(head, head->weights, first, queries);
        multiply((LaneProduct){from_row(slice(head, out, out->value, 0), first),
                               by_key(head, head->weights), by_channel(head, head->value), queries,
                               head->width, tokens});
    }
}

/* Turn the gradients of the weights into those of Q K^T. */
INLINE void softmax_backward(const Head *head, count queries) {
    const count tokens = head->tokens;
    const float scale = head->scale;
    EACH(i, queries) {
        const vector *weights = head->weights + i * tokens;
        vector *d = head->d_weights + i * tokens;
        vector mean = {0};
        EACH(j, tokens) mean = multiply_add(weights[j], d[j], mean);
        EACH(j, tokens) d[j] = weights[j] * (d[j] - mean) * scale;
    }
}

/* Write the head's part of the gradients of Q, K and V. */
INLINE void head_backward(const Head *head, Tensor *asking, Tensor *memory, Tensor *out) {
    const count tokens = head->tokens, width = head->width;
    const Matrix d_query = slice(head, asking, asking->gradient, 0);
    const Matrix d_key =
        slice(head, memory, memory->gradient, memory->channels - 2 * out->channels);
    const Matrix d_value = slice(head, memory, memory->gradient, memory->channels - out->channels);
    const Matrix weights = by_key(head, head->weights);
    const Matrix d_weights = by_key(head, head->d_weights);
    copy_slice(head, slice(head, out, out->gradient, 0), head->d_out);
    for (count first = 0; first < tokens; first += QUERIES) {
        const count queries = smaller(QUERIES, tokens - first);
        const int adding = first > 0;
        const Matrix d_out = from_row(by_channel(head, head->d_out), first);
        const Matrix query = from_row(by_channel(head, head->query), first);
        if (!head->saves_weights) find_weights(head, first, queries);
        multiply((LaneProduct){d_weights, d_out, transposed(by_channel(head, head->value)), queries,
                               tokens, width});
        drop_weights(head, head->d_weights, first, queries);
        softmax_backward(head, queries);
        drop_weights(head, head->weights, first, queries);
        multiply(
            (LaneProduct){d_value, transposed(weights), d_out, tokens, width, queries, adding});
        multiply(
            (LaneProduct){d_key, transposed(d_weights), query, tokens, width, queries, adding});
        multiply((LaneProduct){from_row(d_query, first), d_weights, by_channel(head, head->key),
                               queries, width, tokens});
    }
}

/* Run each head on each vector of rows, forward or backward. */
INLINE void attend_at_width(Pass *pass, const Layer *layer, Tensor *out, const int backward,
                            const count width) {
    const AttentionSettings *settings = layer->settings;
    Tensor *asking = input_of(pass, layer, 0);
    Tensor *memory = input_of(pass, layer, 1);
    const count tokens = out->tokens;
    const count scratch_size = pieces_in(tokens * (4 * width + 2 * QUERIES), PARTS);
    block *scratch = take_blocks(pass, scratch_size);
    Head head = {.tokens = tokens, .width = width, .scale = 1 / __builtin_sqrtf(width)};
    head.dropout = dropout_of(layer_key(pass, layer), is_training(pass) ? settings->dropped : 0);
    head.query = vectors_of(scratch);
    head.key = head.query + tokens * width;
    head.value = head.key + tokens * width;
    head.d_out = head.value + tokens * width;
    head.weights = head.d_out + tokens * width;
    head.d_weights = head.weights + QUERIES * tokens;
    head.saves_weights = is_training(pass) && tokens <= QUERIES && !settings->dropped;
    if (head.saves_weights && !backward)
        take_saved(pass, out, out->panels * settings->heads * tokens);
    EACH(b, pass->blocks)
        EACH(h, settings->heads)
            EACH(p, PARTS) {
                head.block = b;
                head.part = p;
                head.first_channel = h * width;
                const count earlier_weights = (b * settings->heads + h) * tokens * tokens;
                head.first_weight = earlier_weights * BLOCK + p * LANES;
                if (head.saves_weights)
                    head.weights = vectors_of(out->saved + earlier_weights) + p * tokens * tokens;
                copy_slice(&head, slice(&head, asking, asking->value, 0), head.query);
                copy_slice(
                    &head,
                    slice(&head, memory, memory->value, memory->channels - 2 * out->channels),
                    head.key);
                copy_slice(&head,
                           slice(&head, memory, memory->value, memory->channels - out->channels),
                           head.value);
                if (backward) head_backward(&head, asking, memory, out);
                else head_forward(&head, out);
            }
    return_blocks(pass, scratch, scratch_size);
}

/* Narrow heads are much faster when the compiler knows their width. */
INLINE void attend(Pass *pass, const Layer *layer, Tensor *out, const int backward) {
    const AttentionSettings *settings = layer->settings;
    const count width = out->channels / settings->heads;
    if (width == 4) attend_at_width(pass, layer, out, backward, 4);
    else attend_at_width(pass, layer, out, backward, width);
}

static void attention_forward(Pass *pass, const Layer *layer, Tensor *out) {
    attend(pass, layer, out, 0);
}

/* No other layer reads the inputs, so their gradients are written and not added to. */
static void attention_backward(Pass *pass, const Layer *layer, Tensor *out) {
    EACH(which, 2) {
        Tensor *input = input_of(pass, layer, which);
        if (!input->gradient) input->gradient = take_blocks(pass, input->size);
    }
    attend(pass, layer, out, 1);
}

EXPORT const Operation attention = {attention_forward, attention_backward};
