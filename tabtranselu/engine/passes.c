/* Run a member's layers over some rows, forward and back, and keep their memory. */
#include "engine.h"
#include "random.h"

#define CACHE_LINE 64
#define SPARES_PER_LAYER 8

void *allocate(count bytes) {
    void *memory = aligned_alloc(CACHE_LINE, (bytes / CACHE_LINE + 1) * CACHE_LINE);
    if (!memory) abort();
    return memory;
}

/* The spare buffer of this size that was returned last, as the likeliest to be in the cache. */
block *take_blocks(Pass *pass, count size) {
    for (count i = pass->n_spares - 1; i >= 0; i--) {
        if (pass->spares[i].size != size) continue;
        block *memory = pass->spares[i].memory;
        pass->n_spares--;
        memmove(pass->spares + i, pass->spares + i + 1, (pass->n_spares - i) * sizeof(Buffer));
        return memory;
    }
    return allocate(size * sizeof(block));
}

block *take_zeros(Pass *pass, count size) {
    return memset(take_blocks(pass, size), 0, size * sizeof(block));
}

void return_blocks(Pass *pass, block *memory, count size) {
    if (!memory) return;
    if (pass->n_spares == SPARES_PER_LAYER * pass->program->n_layers) free(memory);
    else pass->spares[pass->n_spares++] = (Buffer){memory, size};
}

/* Memory that lasts as long as the tensor's value. */
block *take_saved(Pass *pass, Tensor *tensor, count size) {
    tensor->saved = take_blocks(pass, size);
    tensor->saved_size = size;
    return tensor->saved;
}

/* Add to a tensor's gradient. The caller gives up the buffer. */
void add_gradient(Pass *pass, Tensor *to, block *gradient) {
    if (!to->gradient) {
        to->gradient = gradient;
        return;
    }
    vector *sum = vectors_of(to->gradient);
    const count vectors = to->size * PARTS;
    EACH(i, vectors) sum[i] += vectors_of(gradient)[i];
    return_blocks(pass, gradient, to->size);
}

/* Move one tensor's gradient to another of the same size. */
void hand_gradient(Pass *pass, Tensor *from, Tensor *to) {
    add_gradient(pass, to, from->gradient);
    from->gradient = NULL;
}

/* The key of a layer's random numbers in this pass. */
uint64_t layer_key(const Pass *pass, const Layer *layer) {
    return subkey(pass->key, layer - pass->program->layers);
}

static void release(Pass *pass, Tensor *tensor) {
    return_blocks(pass, tensor->saved, tensor->saved_size);
    return_blocks(pass, tensor->value, tensor->size);
    return_blocks(pass, tensor->gradient, tensor->size);
    tensor->value = tensor->gradient = tensor->saved = NULL;
}

/* Ready a member for passes of up to `most_rows`. */
Pass begin_passes(const Program *program, const Rows *data, count member, count most_rows) {
    Pass pass = {
        .program = program,
        .data = data,
        .member = member,
        .rows = allocate((most_rows + BLOCK) * sizeof(count)),
        .tensors = allocate(program->n_layers * sizeof(Tensor)),
        .spares = allocate(SPARES_PER_LAYER * program->n_layers * sizeof(Buffer)),
    };
    EACH(i, program->n_layers) {
        const Layer *layer = program->layers + i;
        pass.tensors[i] =
            (Tensor){.tokens = layer->tokens, .channels = layer->channels, .last_reader = NONE};
        EACH(which, 2) {
            Tensor *input = input_of(&pass, layer, which);
            if (input) input->last_reader = i;
        }
    }
    pass.tensors[program->features].last_reader = NONE; /* the caller may read it too */
    return pass;
}

void end_passes(Pass *pass) {
    EACH(i, pass->program->n_layers) release(pass, pass->tensors + i);
    EACH(i, pass->n_spares) free(pass->spares[i].memory);
    free(pass->spares);
    free(pass->tensors);
    free(pass->rows);
}

/* Compute one layer. In prediction, free the inputs that no later layer reads. */
static void run_layer(Pass *pass, count number) {
    const Layer *layer = pass->program->layers + number;
    Tensor *out = pass->tensors + number;
    out->panels = pass->blocks * out->tokens;
    out->size = out->panels * out->channels;
    if (layer->operation->in_place) {
        out->value = input_of(pass, layer, 0)->value;
        input_of(pass, layer, 0)->value = NULL;
    } else {
        out->value = take_blocks(pass, out->size);
    }
    layer->operation->forward(pass, layer, out);
    if (is_training(pass)) return;
    EACH(which, 2) {
        Tensor *input = input_of(pass, layer, which);
        if (input && input->last_reader == number) release(pass, input);
    }
}

/* Compute every layer for `n_rows` of the member's list, from `first`. */
void run_forward(Pass *pass, count first, count n_rows) {
    const count *listed = pass->data->index + pass->member * pass->data->length + first;
    pass->n_rows = n_rows;
    pass->blocks = pieces_in(n_rows, BLOCK);
    EACH(r, pass->blocks * BLOCK) pass->rows[r] = listed[smaller(r, n_rows - 1)];
    EACH(i, pass->program->n_layers) release(pass, pass->tensors + i);
    EACH(i, pass->program->n_layers) run_layer(pass, i);
}

/* From the gradients of the heads' outputs, add to those of the parameters. */
void run_backward(Pass *pass) {
    for (count i = pass->program->n_layers - 1; i >= 0; i--) {
        const Layer *layer = pass->program->layers + i;
        Tensor *out = pass->tensors + i;
        if (out->gradient && layer->operation->backward)
            layer->operation->backward(pass, layer, out);
        release(pass, out);
    }
}
