/* Operations that change a tensor's shape. */
#include "engine.h"

/* Each row's values in the first input, followed by those in the second if there is one. With the
   output's shape, that joins tokens, or flattens them, or both. */
static void join_forward(Pass *pass, const Layer *layer, Tensor *out) {
    block *to = out->value;
    EACH(b, pass->blocks)
        EACH(which, 2) {
            const Tensor *x = input_of(pass, layer, which);
            if (!x) continue;
            const count length = x->tokens * x->channels;
            memcpy(to, x->value + b * length, length * sizeof(block));
            to += length;
        }
}

static void join_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const block *from = out->gradient;
    EACH(which, 2) {
        Tensor *x = input_of(pass, layer, which);
        if (!x) continue;
        const count length = x->tokens * x->channels;
        block *d_x = take_blocks(pass, x->size);
        EACH(b, pass->blocks) {
            memcpy(d_x + b * length, from + b * out->tokens * out->channels,
                   length * sizeof(block));
        }
        add_gradient(pass, x, d_x);
        from += length;
    }
}

EXPORT const Operation join = {join_forward, join_backward};

/* The mean of a row's tokens. */
static void mean_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const Tensor *x = input_of(pass, layer, 0);
    const count length = x->channels * PARTS; /* the vectors in a panel */
    EACH(b, pass->blocks)
        EACH(i, length) {
            vector sum = {0};
            EACH(t, x->tokens) sum += vectors_of(x->value)[(b * x->tokens + t) * length + i];
            vectors_of(out->value)[b * length + i] = sum / (float)x->tokens;
        }
}

static void mean_backward(Pass *pass, const Layer *layer, Tensor *out) {
    Tensor *x = input_of(pass, layer, 0);
    const count length = x->channels * PARTS;
    block *d_x = take_blocks(pass, x->size);
    EACH(b, pass->blocks)
        EACH(i, length) {
            const vector share = vectors_of(out->gradient)[b * length + i] / (float)x->tokens;
            EACH(t, x->tokens) vectors_of(d_x)[(b * x->tokens + t) * length + i] = share;
        }
    add_gradient(pass, x, d_x);
}

EXPORT const Operation mean_of_tokens = {mean_forward, mean_backward};
