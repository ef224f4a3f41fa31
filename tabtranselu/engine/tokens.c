/* Numbers, their sinusoids, and the placing of columns in tokens, as nn/ defines them. */
#include "engine.h"
#include "random.h"

typedef struct {
    double noise;
} NumberSettings;

/* A token for each numeric column, with a channel for each scaling. In training the last channel
   gets Gaussian noise (Section 3.1.2). */
static void numbers_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const NumberSettings *settings = layer->settings;
    const count length = out->tokens * out->channels;
    EACH(b, pass->blocks)
        EACH(r, BLOCK) {
            const float *numbers = pass->data->numbers + pass->rows[b * BLOCK + r] * length;
            EACH(i, length) out->value[b * length + i].row[r] = numbers[i];
        }
    if (!is_training(pass) || !settings->noise) return;
    const uint64_t key = layer_key(pass, layer);
    EACH(panel, out->panels)
        UNROLLED(p, PARTS) {
            block *last = out->value + (panel + 1) * out->channels - 1;
            last->part[p] += (float)settings->noise * random_normal(key, panel * BLOCK + p * LANES);
        }
}

EXPORT const Operation numbers = {numbers_forward};

/* angle / (2 pi) without its whole turns, for a finite angle from 1e9 up, where float64 is too
   coarse.

   The angle is an integer times 2^exponent. So of 1 / (2 pi), the first `exponent` bits give only
   whole turns, and the next 64 give all that matters. */
static double turns_of_huge_angle(float angle) {
    static const uint64_t TURN_BITS[] = {0x28be60db9391054a, 0x7f09d5f47d4d3770,
                                         0x36d8a5664f10e410};
    uint32_t bits;
    memcpy(&bits, &angle, sizeof bits);
    const uint64_t integer = (bits & 0x7fffff) | 0x800000;
    const int exponent = (bits >> 23 & 0xff) - 150;
    const int word = exponent / 64, shift = exponent % 64;
    uint64_t window = TURN_BITS[word] << shift;
    if (shift) window |= TURN_BITS[word + 1] >> (64 - shift);
    const double turns = (integer * window >> 11) * 0x1p-53;
    return angle < 0 ? -turns : turns;
}

/* sin(number / divisor + 2 pi phase). A raw number can be millions of turns, so whole ones are
   taken off in float64. */
INLINE void write_wave(const block *number, float divisor, double phase, int may_be_huge,
                       block *wave) {
    const double rounder = 0x1.8p52;
    double turns[BLOCK];
    block angle, fraction;
    UNROLLED(p, PARTS) angle.part[p] = number->part[p] / divisor;
    EACH(r, BLOCK) turns[r] = angle.row[r] * TURNS_PER_RADIAN + phase;
    if (may_be_huge)
        EACH(r, BLOCK) {
            const float size = __builtin_fabsf(angle.row[r]);
            if (size >= 1e9f && size < __builtin_inff())
                turns[r] = turns_of_huge_angle(angle.row[r]) + phase;
        }
    EACH(r, BLOCK) fraction.row[r] = turns[r] - ((turns[r] + rounder) - rounder);
    UNROLLED(p, PARTS) wave->part[p] = sine_of_turns(fraction.part[p]);
}

typedef struct {
    const float *divisors; /* one for each channel */
    count cosines;         /* whether the odd channels take the cosine */
} SinusoidSettings;

/* The paper's Equation 1. */
static void sinusoids_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const SinusoidSettings *settings = layer->settings;
    EACH(panel, out->panels) {
        const block *number = input_of(pass, layer, 0)->value + panel;
        float largest = 0;
        EACH(r, BLOCK)
            if (__builtin_fabsf(number->row[r]) > largest)
                largest = __builtin_fabsf(number->row[r]);
        EACH(c, out->channels) {
            const float divisor = settings->divisors[c];
            const double phase = settings->cosines && c % 2 ? 0.25 : 0;
            write_wave(number, divisor, phase, largest > 5e8f * divisor,
                       out->value + panel * out->channels + c);
        }
    }
}

EXPORT const Operation sinusoids = {sinusoids_forward};

enum { GATE, NAMES };

typedef struct {
    count numeric;         /* the first columns, to which embedding_gain does not apply */
    double embedding_gain; /* of categories and of column names */
    const count *places;   /* (members, columns): each column's token; NULL if none is shared */
    count first_shared;    /* the tokens from here on are sums of several columns */
    double shared_gain;
} PlacementSettings;

/* A column's token is value_gain * gate * value + name_gain * name. */
typedef struct {
    count token;
    float value_gain, gate, name_gain;
} Placement;

static Placement placement_of(const Pass *pass, const Layer *layer, count column) {
    const PlacementSettings *settings = layer->settings;
    const float *gates = weights_of(pass, layer, GATE);
    Placement place = {
        .token = column, .value_gain = 1, .gate = 1, .name_gain = settings->embedding_gain};
    if (gates) place.gate = gates[column];
    if (column >= settings->numeric) place.value_gain = settings->embedding_gain;
    if (!settings->places) return place;
    place.token = settings->places[pass->member * input_of(pass, layer, 0)->tokens + column];
    if (place.token >= settings->first_shared) {
        place.value_gain *= (float)settings->shared_gain;
        place.name_gain *= (float)settings->shared_gain;
    }
    return place;
}

/* Gate each column's value, add the embedding of its name, and add it to its token. */
static void placement_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const Tensor *x = input_of(pass, layer, 0);
    const float *names = weights_of(pass, layer, NAMES);
    const count width = x->channels;
    memset(out->value, 0, out->size * sizeof(block));
    EACH(column, x->tokens) {
        const Placement place = placement_of(pass, layer, column);
        const vector gain = splat(place.value_gain * place.gate);
        EACH(b, pass->blocks) {
            const block *value = x->value + (b * x->tokens + column) * width;
            block *token = out->value + (b * out->tokens + place.token) * width;
            EACH(c, width) {
                const vector name = splat(names ? names[column * width + c] * place.name_gain : 0);
                UNROLLED(p, PARTS) token[c].part[p] += multiply_add(value[c].part[p], gain, name);
            }
        }
    }
}

static void placement_backward(Pass *pass, const Layer *layer, Tensor *out) {
    Tensor *x = input_of(pass, layer, 0);
    float *d_gates = gradient_of(pass, layer, GATE);
    float *d_names = gradient_of(pass, layer, NAMES);
    const count width = x->channels;
    block *d_x = take_blocks(pass, x->size);
    EACH(column, x->tokens) {
        const Placement place = placement_of(pass, layer, column);
        block d_gate = {0};
        EACH(c, width) {
            block d_name = {0};
            EACH(b, pass->blocks)
                UNROLLED(p, PARTS) {
                    const count at = (b * x->tokens + column) * width + c;
                    const vector d =
                        out->gradient[(b * out->tokens + place.token) * width + c].part[p];
                    d_x[at].part[p] = d * (place.value_gain * place.gate);
                    d_gate.part[p] = multiply_add(d, x->value[at].part[p], d_gate.part[p]);
                    d_name.part[p] += d;
                }
            if (d_names) d_names[column * width + c] += sum_of_block(&d_name) * place.name_gain;
        }
        if (d_gates) d_gates[column] += sum_of_block(&d_gate) * place.value_gain;
    }
    add_gradient(pass, x, d_x);
}

EXPORT const Operation placement = {placement_forward, placement_backward};
