/* From a table's numbers and codes to tokens, as tokens.py and grouping.py define them. */
#include <math.h>

#include "program.h"

#define TURN 0.15915494309189535 /* of a radian */

/* Box and Muller's transform of the key's two halves. */
static float normal(uint64_t key) {
    return sqrtf(-2 * logf(((key >> 40) + 1) * 0x1p-24f)) * cosf((uint32_t)key * (float)(0x1p-32 / TURN));
}

/* A channel for each scaling. In training the last gets noise (Section 3.1.2). */
void numbers_forward(pass *p, const layer *l, tensor *out) {
    const count scalings = out->channels, numeric = out->tokens;
    const float noise = p->gradients ? p->net->noise : 0;
    EACH(b, p->blocks) EACH(lane, WIDE) {
        const float *row = p->data->numbers + p->rows[b * WIDE + lane] * numeric * scalings;
        float *to = (float *)(out->value + b * numeric) + lane, *last = to + (scalings - 1) * out->pitch * WIDE;
        EACH(s, scalings) EACH(t, numeric) to[(s * out->pitch + t) * WIDE] = row[t * scalings + s];
        if (noise) EACH(t, numeric) last[t * WIDE] += noise * normal(key_for(key_of(p, l), (b * WIDE + lane) * numeric + t));
    }
}

/* Embeddings are read a row at a time. So one token of a block is summed in a sheet of WIDE rows,
   and then flipped into the lanes. */
typedef struct {
    wide *at;
    count width, length;
} sheet;

static sheet take_sheet(pass *p, const tensor *out) {
    return (sheet){take(p, WIDE * vectors_for(out->channels)), out->channels, vectors_for(out->channels)};
}
static void into_lanes(sheet s, wide *token, count pitch) {
    EACH(v, s.length) flip(s.at + v, s.length, WIDE, token + v * WIDE * pitch, pitch, s.width - v * WIDE);
}
static void out_of_lanes(sheet s, const wide *token, count pitch) {
    EACH(v, s.length) flip(token + v * WIDE * pitch, pitch, s.width - v * WIDE, s.at + v, s.length, WIDE);
}

/* Add a share of one embedding to each row of the sheet; or, backward, of the row to the embedding. */
INLINE void exchange(sheet s, float *embeddings, const truths *entries, const wide *shares, int backward) {
    const count width = s.width;
    EACH(lane, WIDE) {
        float *row = (float *)(s.at + lane * s.length), *entry = embeddings + (*entries)[lane] * width;
        float *to = backward ? entry : row, *from = backward ? row : entry, share = (*shares)[lane];
        if (width == LANES) AT(to) += share * AT(from);
        else EACH(c, width) to[c] += share * from[c];
    }
}

/* With the embedding of each row's code in column t. */
INLINE void exchange_codes(const pass *p, sheet s, float *embeddings, count b, count t, int backward) {
    const program *net = p->net;
    truths entries;
    wide shares = all(1);
    EACH(lane, WIDE) entries[lane] = net->first[t] + p->data->codes[p->rows[b * WIDE + lane] * net->columns + t];
    if (net->trust) EACH(lane, WIDE) shares[lane] = net->trust[entries[lane]];
    exchange(s, embeddings, &entries, &shares, backward);
}

/* With the knots on either side of each row's quantile, in each of column t's curves. */
INLINE void exchange_knots(const program *net, sheet s, float *curves, wide quantile, count t, int backward) {
    EACH(k, net->resolutions) {
        const wide position = quantile * net->bins[k];
        truths entries = __builtin_convertvector(lower(position, all(net->bins[k] - 1)), truths);
        wide above = (position - __builtin_convertvector(entries, wide)) * net->curve_gain[k];
        wide below = net->curve_gain[k] - above;
        entries += (int32_t)net->curve_first[t * net->resolutions + k];
        exchange(s, curves, &entries, &below, backward);
        exchange(s, curves + s.width, &entries, &above, backward);
    }
}

/* Equation 1. A raw number can be millions of turns, so whole ones are taken off in float64. */
static void sinusoid(const program *net, wide number, wide *token, count width, count pitch) {
    typedef double doubles __attribute__((vector_size(8 * WIDE)));
    int huge = 0;
    EACH(lane, WIDE) huge |= !(fabsf(number[lane]) < 1e9f * fminf(1, net->divisors[width - 1]));
    EACH(c, width) {
        const int cosine = net->cosines && c % 2;
        const wide angle = number / net->divisors[c];
        doubles turns = __builtin_convertvector(angle, doubles) * TURN + 0.25 * cosine;
        token[c * pitch] = sine(__builtin_convertvector(turns - ((turns + 0x1.8p52) - 0x1.8p52), wide));
        if (huge) EACH(lane, WIDE) if (!(fabsf(angle[lane]) < 1e9f)) token[c * pitch][lane] = (cosine ? cosf : sinf)(angle[lane]);
    }
}

void sinusoids_forward(pass *p, const layer *l, tensor *out) {
    const count numeric = p->net->numeric;
    const sheet s = take_sheet(p, out);
    EACH(b, p->blocks) EACH(t, out->tokens) {
        wide *token = out->value + b * out->tokens + t;
        if (t < numeric) {
            sinusoid(p->net, input(p, l, 0)->value[b * numeric + t], token, s.width, out->pitch);
            continue;
        }
        EACH(v, WIDE * s.length) s.at[v] = all(0);
        exchange_codes(p, s, values_of(p, l->parameters[0]), b, t, 0);
        into_lanes(s, token, out->pitch);
    }
    give(p, s.at, WIDE * s.length);
}

void sinusoids_backward(pass *p, const layer *l, tensor *out) {
    const sheet s = take_sheet(p, out);
    EACH(b, p->blocks) for (count t = p->net->numeric; t < out->tokens; t++) {
        out_of_lanes(s, out->slope + b * out->tokens + t, out->pitch);
        exchange_codes(p, s, gradient(p, l, 0), b, t, 1);
    }
    give(p, s.at, WIDE * s.length);
}

enum { TABLE, CURVES, SLOPES, FREQUENCIES, PHASES, AMPLITUDES };

/* Column t in each block: its line, and its quantile, kept within 0 and 1 even if it is NaN. */
static void read_number(const pass *p, const tensor *numbers, count t, wide *lines, wide *quantiles) {
    EACH(b, p->blocks) {
        const wide *own = numbers->value + b * numbers->tokens + t, third = own[0] / 3;
        lines[b] = own[0] / root_of(1 + third * third);
        quantiles[b] = lower(higher(own[numbers->pitch], all(0)), all(1));
    }
}

INLINE wide turns_of(const pass *p, const layer *l, count at, wide quantile) {
    return weights(p, l, PHASES)[at] * (float)TURN + quantile * (0.5f * weights(p, l, FREQUENCIES)[at]);
}

void views_forward(pass *p, const layer *l, tensor *out) {
    const sheet s = take_sheet(p, out);
    const float *slopes = weights(p, l, SLOPES), *amplitudes = weights(p, l, AMPLITUDES);
    wide lines[MOST_BLOCKS], quantiles[MOST_BLOCKS];
    EACH(t, out->tokens) {
        const int numeric = t < p->net->numeric;
        if (numeric) read_number(p, input(p, l, 0), t, lines, quantiles);
        EACH(b, p->blocks) {
            wide *token = out->value + b * out->tokens + t;
            EACH(v, WIDE * s.length) s.at[v] = all(0);
            exchange_codes(p, s, values_of(p, l->parameters[TABLE]), b, t, 0);
            if (numeric) exchange_knots(p->net, s, values_of(p, l->parameters[CURVES]), quantiles[b], t, 0);
            into_lanes(s, token, out->pitch);
            if (numeric) EACH(c, s.width) {
                const count at = t * s.width + c;
                wide view = lines[b] * slopes[at];
                if (amplitudes) view += amplitudes[at] * sine(turns_of(p, l, at, quantiles[b]) + 0.25f);
                token[c * out->pitch] += view;
            }
        }
    }
    give(p, s.at, WIDE * s.length);
}

void views_backward(pass *p, const layer *l, tensor *out) {
    const sheet s = take_sheet(p, out);
    const float *amplitudes = weights(p, l, AMPLITUDES);
    wide lines[MOST_BLOCKS], quantiles[MOST_BLOCKS];
    EACH(t, out->tokens) {
        const int numeric = t < p->net->numeric;
        if (numeric) read_number(p, input(p, l, 0), t, lines, quantiles);
        EACH(b, p->blocks) {
            out_of_lanes(s, out->slope + b * out->tokens + t, out->pitch);
            exchange_codes(p, s, gradient(p, l, TABLE), b, t, 1);
            if (numeric) exchange_knots(p->net, s, gradient(p, l, CURVES), quantiles[b], t, 1);
        }
        if (numeric) EACH(c, s.width) {
            const count at = t * s.width + c;
            wide slope = {0}, amplitude = {0}, phase = {0}, frequency = {0};
            EACH(b, p->blocks) {
                const wide d = out->slope[c * out->pitch + b * out->tokens + t];
                slope += d * lines[b];
                if (!amplitudes) continue;
                const wide turns = turns_of(p, l, at, quantiles[b]), fall = d * sine(turns);
                amplitude += d * sine(turns + 0.25f), phase -= fall, frequency -= fall * quantiles[b];
            }
            gradient(p, l, SLOPES)[at] += total_of(slope);
            if (!amplitudes) continue;
            gradient(p, l, AMPLITUDES)[at] += total_of(amplitude);
            gradient(p, l, PHASES)[at] += total_of(phase) * amplitudes[at];
            gradient(p, l, FREQUENCIES)[at] += total_of(frequency) * amplitudes[at] * (float)(0.5 / TURN);
        }
    }
    give(p, s.at, WIDE * s.length);
}

/* Gate a column's value, add its name's embedding, and put it in its token, which it may share. */
enum { GATE, NAMES };

typedef struct {
    count token;
    float ungated, value, name; /* factors */
} placing;

static placing placing_of(const pass *p, const layer *l, count t) {
    const program *net = p->net;
    const count token = net->places ? net->places[p->member * net->columns + t] : t;
    const float share = token < net->own_tokens ? 1 : net->shared_gain, *gate = weights(p, l, GATE);
    const float ungated = share * (t < net->numeric ? 1 : net->category_gain);
    return (placing){token, ungated, ungated * (gate ? gate[t] : 1), share * net->category_gain};
}

static void drop_tokens(const pass *p, const layer *l, const tensor *out, wide *memory) {
    if (dropping(p, l)) EACH(c, out->channels) drop(memory + c * out->pitch, out->length, l->dropped, key_for(key_of(p, l), c));
}

void place_forward(pass *p, const layer *l, tensor *out) {
    const tensor *x = input(p, l, 0);
    const float *names = weights(p, l, NAMES);
    memset(out->value, 0, out->channels * out->pitch * sizeof(wide));
    EACH(t, x->tokens) {
        const placing to = placing_of(p, l, t);
        EACH(c, x->channels) {
            const float name = names ? names[t * x->channels + c] * to.name : 0;
            EACH(b, p->blocks)
                out->value[c * out->pitch + b * out->tokens + to.token] += x->value[c * x->pitch + b * x->tokens + t] * to.value + name;
        }
    }
    drop_tokens(p, l, out, out->value);
}

void place_backward(pass *p, const layer *l, tensor *out) {
    tensor *x = input(p, l, 0); /* no other layer reads it */
    x->slope = take(p, x->channels * x->pitch);
    drop_tokens(p, l, out, out->slope);
    EACH(t, x->tokens) {
        const placing to = placing_of(p, l, t);
        wide d_gate = {0};
        EACH(c, x->channels) {
            wide d_name = {0};
            EACH(b, p->blocks) {
                const wide d = out->slope[c * out->pitch + b * out->tokens + to.token];
                const count at = c * x->pitch + b * x->tokens + t;
                x->slope[at] = d * to.value, d_gate += d * x->value[at], d_name += d;
            }
            if (weights(p, l, NAMES)) gradient(p, l, NAMES)[t * x->channels + c] += total_of(d_name) * to.name;
        }
        if (weights(p, l, GATE)) gradient(p, l, GATE)[t] += total_of(d_gate) * to.ungated;
    }
}
