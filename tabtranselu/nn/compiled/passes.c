/* Run a member's layers over a few blocks of rows, forward and back, while they are in the cache. */
#include "program.h"

static const struct {
    operation *forward, *backward;
} OPERATIONS[] = {
    [NUMBERS] = {numbers_forward, NULL},
    [SINUSOIDS] = {sinusoids_forward, sinusoids_backward},
    [VIEWS] = {views_forward, views_backward},
    [PLACE] = {place_forward, place_backward},
    [DENSE] = {layer_forward, layer_backward},
    [ATTEND] = {attend_forward, attend_backward},
    [NORMALISE] = {normalise_forward, normalise_backward},
    [FLATTEN] = {pool_forward, pool_backward},
    [MEAN] = {pool_forward, pool_backward},
};

/* The buffer of this size that was given back last, which is the likeliest to be in the cache. */
wide *take(pass *p, count vectors) {
    for (count i = p->n_spare; i--;)
        if (p->spare[i].vectors == vectors) {
            wide *found = p->spare[i].memory;
            memmove(p->spare + i, p->spare + i + 1, (--p->n_spare - i) * sizeof(buffer));
            return found;
        }
    return scratch(vectors * sizeof(wide));
}

INLINE count most_spare(const program *net) { return 8 * net->n_layers; }

void give(pass *p, wide *memory, count vectors) {
    if (p->n_spare == most_spare(p->net)) free(memory);
    else p->spare[p->n_spare++] = (buffer){memory, vectors};
}

wide *slope_of(pass *p, tensor *t) {
    const count size = t->channels * t->pitch;
    return t->slope ? t->slope : (t->slope = memset(take(p, size), 0, size * sizeof(wide)));
}

static void release(pass *p, tensor *t) {
    if (t->value) give(p, t->value, t->channels * t->pitch);
    if (t->slope) give(p, t->slope, t->channels * t->pitch);
    t->value = t->slope = NULL;
}

pass begin_passes(const program *net, const table *data, count member) {
    pass p = {net, data, member, .tensors = scratch(net->n_layers * sizeof(tensor)),
              .spare = scratch(most_spare(net) * sizeof(buffer))};
    EACH(i, net->n_layers) {
        const layer *l = net->layers + i;
        p.tensors[i] = (tensor){.channels = l->channels, .tokens = l->tokens, .last_use = NONE};
        EACH(which, 2) if (input(&p, l, which)) input(&p, l, which)->last_use = i;
    }
    p.tensors[net->features].last_use = NONE;
    return p;
}

void end_passes(pass *p) {
    EACH(i, p->net->n_layers) release(p, p->tensors + i);
    EACH(i, p->n_spare) free(p->spare[i].memory);
    free(p->spare), free(p->tensors);
}

/* Over `rows` of the member's list, from `first`. Spare lanes repeat the last. */
void forward(pass *p, count first, count rows) {
    const table *data = p->data;
    p->blocks = vectors_for(rows);
    EACH(r, p->blocks * WIDE) p->rows[r] = data->index[p->member * data->length + first + least(r, rows - 1)];
    EACH(i, p->net->n_layers) release(p, p->tensors + i);
    EACH(i, p->net->n_layers) {
        const layer *l = p->net->layers + i;
        tensor *out = p->tensors + i;
        out->length = p->blocks * l->tokens;
        out->pitch = out->length | (l->tokens > 1); /* odd, or the channels would share cache sets */
        out->value = take(p, out->channels * out->pitch);
        OPERATIONS[l->kind].forward(p, l, out);
        if (!p->gradients) EACH(which, 2)
            if (input(p, l, which) && input(p, l, which)->last_use == i) release(p, input(p, l, which));
    }
}

/* From the slopes of the outputs. It adds to the gradients. */
void backward(pass *p) {
    for (count i = p->net->n_layers; i--;) {
        const layer *l = p->net->layers + i;
        if (p->tensors[i].slope) OPERATIONS[l->kind].backward(p, l, p->tensors + i);
        release(p, p->tensors + i);
    }
}

#define TASK_ROWS 1024

typedef struct {
    const program *net;
    const table *data;
    float *outputs, *features;
} request;

static void copy_rows(const tensor *t, count rows, float *to, count row_pitch) {
    EACH(c, t->channels) EACH(r, rows) to[r * row_pitch + c] = ((float *)(t->value + c * t->pitch))[r];
}

static void answer(void *asked, count task) {
    const request *r = asked;
    const program *net = r->net;
    const count length = r->data->length, start = task / net->members * TASK_ROWS;
    const count end = least(start + TASK_ROWS, length), most = net->blocks * WIDE;
    pass p = begin_passes(net, r->data, task % net->members);
    for (count first = start; first < end; first += most) {
        const count rows = least(most, end - first), row = p.member * length + first;
        forward(&p, first, rows);
        const tensor *t = p.tensors + net->features;
        if (r->features) copy_rows(t, rows, r->features + row * t->channels, t->channels);
        EACH(head, net->n_outputs) {
            t = p.tensors + net->outputs[head];
            copy_rows(t, rows, r->outputs + (row * net->n_outputs + head) * t->channels, net->n_outputs * t->channels);
        }
    }
    end_passes(&p);
}

/* outputs is (members, length, heads, K). features, unless NULL, is (members, length, F). */
void run_rows(const program *net, const table *data, float *outputs, float *features, count threads) {
    const count tasks = net->members * ((data->length + TASK_ROWS - 1) / TASK_ROWS);
    in_parallel(answer, &(request){net, data, outputs, features}, tasks, data->length > WIDE ? threads : 1);
}
