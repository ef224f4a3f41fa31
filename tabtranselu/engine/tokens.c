/* From a table's numbers and codes to tokens, as nn/tokens.py and nn/grouping.py define them. */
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
    EACH(b, pass->blocks) EACH(r, BLOCK) {
        const float *numbers = pass->data->numbers + pass->rows[b * BLOCK + r] * length;
        EACH(i, length) out->value[b * length + i].row[r] = numbers[i];
    }
    if (!is_training(pass) || !settings->noise) return;
    const uint64_t key = layer_key(pass, layer);
    EACH(panel, out->panels) UNROLLED(p, PARTS) {
        block *last = out->value + (panel + 1) * out->channels - 1;
        last->part[p] += (float)settings->noise * random_normal(key, panel * BLOCK + p * LANES);
    }
}

EXPORT const Operation numbers = {numbers_forward};

/* angle / (2 pi) without its whole turns, for a finite angle from 1e9 up, where float64 is too coarse.

   The angle is an integer times 2^exponent. So of 1 / (2 pi), the first `exponent` bits give only
   whole turns, and the next 64 give all that matters. */
static double turns_of_huge_angle(float angle) {
    static const uint64_t TURN_BITS[] = {0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410};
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
INLINE void write_wave(const block *number, float divisor, double phase, int may_be_huge, block *wave) {
    const double rounder = 0x1.8p52;
    double turns[BLOCK];
    block angle, fraction;
    UNROLLED(p, PARTS) angle.part[p] = number->part[p] / divisor;
    EACH(r, BLOCK) turns[r] = angle.row[r] * TURNS_PER_RADIAN + phase;
    if (may_be_huge) EACH(r, BLOCK) {
        const float size = __builtin_fabsf(angle.row[r]);
        if (size >= 1e9f && size < __builtin_inff()) turns[r] = turns_of_huge_angle(angle.row[r]) + phase;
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
        EACH(r, BLOCK) if (__builtin_fabsf(number->row[r]) > largest) largest = __builtin_fabsf(number->row[r]);
        EACH(c, out->channels) {
            const float divisor = settings->divisors[c];
            const double phase = settings->cosines && c % 2 ? 0.25 : 0;
            write_wave(number, divisor, phase, largest > 5e8f * divisor, out->value + panel * out->channels + c);
        }
    }
}

EXPORT const Operation sinusoids = {sinusoids_forward};

/* Embeddings are read a row of the table at a time. So a panel's are summed in a sheet, which is the
   panel transposed: (BLOCK, width) floats. A lookup is one embedding for each row of a sheet. */
typedef struct {
    int32_t entries[BLOCK];
    block shares;
} Lookup;

INLINE void add_scaled(float *restrict to, const float *restrict from, float share, count width) {
    if (width == 8) UNROLLED(c, 8) to[c] += share * from[c]; /* the default recipe's: one instruction */
    else EACH(c, width) to[c] += share * from[c];
}

INLINE void add_to_sheet(float *sheet, const float *table, const Lookup *lookup, count width) {
    EACH(r, BLOCK) add_scaled(sheet + r * width, table + lookup->entries[r] * width, lookup->shares.row[r], width);
}

INLINE void add_to_table(float *d_table, const float *sheet, const Lookup *lookup, count width) {
    EACH(r, BLOCK) add_scaled(d_table + lookup->entries[r] * width, sheet + r * width, lookup->shares.row[r], width);
}

typedef struct {
    count first_column;  /* of the codes; each from there on gets a token */
    const count *starts; /* each token's first entry in the table */
    const float *trust;  /* a factor for each entry, or NULL */
} EmbeddingSettings;

INLINE Lookup lookup_codes(const Pass *pass, const EmbeddingSettings *settings, count b, count token) {
    const int16_t *codes = pass->data->codes + settings->first_column + token;
    Lookup lookup;
    EACH(r, BLOCK) {
        const count entry = settings->starts[token] + codes[pass->rows[b * BLOCK + r] * pass->data->columns];
        lookup.entries[r] = entry;
        lookup.shares.row[r] = settings->trust ? settings->trust[entry] : 1;
    }
    return lookup;
}

/* The embedding of each column's code (Section 3.1.1). */
static void embedding_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const count width = out->channels;
    block *sheet = take_blocks(pass, width);
    EACH(b, pass->blocks) EACH(t, out->tokens) {
        const Lookup lookup = lookup_codes(pass, layer->settings, b, t);
        memset(sheet, 0, width * sizeof(block));
        add_to_sheet(sheet->row, weights_of(pass, layer, 0), &lookup, width);
        transpose(sheet->row, width, out->value[(b * out->tokens + t) * width].row, BLOCK, BLOCK, width);
    }
    return_blocks(pass, sheet, width);
}

static void embedding_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const count width = out->channels;
    block *sheet = take_blocks(pass, width);
    EACH(b, pass->blocks) EACH(t, out->tokens) {
        const Lookup lookup = lookup_codes(pass, layer->settings, b, t);
        transpose(out->gradient[(b * out->tokens + t) * width].row, BLOCK, sheet->row, width, width, BLOCK);
        add_to_table(gradient_of(pass, layer, 0), sheet->row, &lookup, width);
    }
    return_blocks(pass, sheet, width);
}

EXPORT const Operation embedding = {embedding_forward, embedding_backward};

enum { CURVES, SLOPES, FREQUENCIES, PHASES, AMPLITUDES };

typedef struct {
    count resolutions;
    const float *bins, *gains; /* of each resolution */
    const count *starts;       /* (numeric columns, resolutions): each curve's first knot */
} ViewSettings;

/* One numeric column in one block of rows. */
typedef struct {
    block line;     /* the standardised value, levelling off at 3 */
    block quantile; /* within 0 and 1, even if it was NaN */
} Number;

INLINE Number read_number(const Tensor *numbers, count b, count t) {
    const block *scalings = numbers->value + (b * numbers->tokens + t) * 2;
    Number number;
    UNROLLED(p, PARTS) {
        const vector third = scalings[0].part[p] / 3;
        number.line.part[p] = scalings[0].part[p] / square_root(1 + third * third);
        number.quantile.part[p] = minimum(maximum(scalings[1].part[p], splat(0)), splat(1));
    }
    return number;
}

/* The knots below and above each row's quantile, on column t's curve at one resolution. */
INLINE void lookup_knots(const ViewSettings *settings, const Number *number, count t, count resolution,
                         Lookup knots[2]) {
    const float bins = settings->bins[resolution];
    const float gain = settings->gains[resolution];
    const int32_t start = settings->starts[t * settings->resolutions + resolution];
    UNROLLED(p, PARTS) {
        const vector position = number->quantile.part[p] * bins;
        const integers bin = __builtin_convertvector(minimum(position, splat(bins - 1)), integers);
        const integers below = bin + start;
        const integers above = below + 1;
        memcpy(knots[0].entries + p * LANES, &below, sizeof below);
        memcpy(knots[1].entries + p * LANES, &above, sizeof above);
        knots[1].shares.part[p] = (position - __builtin_convertvector(bin, vector)) * gain;
        knots[0].shares.part[p] = gain - knots[1].shares.part[p];
    }
}

/* The angle of a periodic view, in turns. `at` is its place among the (numeric columns, width). */
INLINE vector periodic_turns(const float *frequencies, const float *phases, count at, vector quantile) {
    return multiply_add(quantile, splat(0.5f * frequencies[at]), splat(phases[at] * (float)TURNS_PER_RADIAN));
}

/* Add the curves, the line and the cosines of each number in the second input to its token. */
static void views_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const ViewSettings *settings = layer->settings;
    const Tensor *numbers = input_of(pass, layer, 1);
    const float *slopes = weights_of(pass, layer, SLOPES);
    const float *frequencies = weights_of(pass, layer, FREQUENCIES);
    const float *phases = weights_of(pass, layer, PHASES);
    const float *amplitudes = weights_of(pass, layer, AMPLITUDES);
    const count width = out->channels;
    block *sheet = take_blocks(pass, 2 * width);
    block *curves = sheet + width;
    EACH(t, numbers->tokens) EACH(b, pass->blocks) {
        const Number number = read_number(numbers, b, t);
        memset(sheet, 0, width * sizeof(block));
        EACH(resolution, settings->resolutions) {
            Lookup knots[2];
            lookup_knots(settings, &number, t, resolution, knots);
            EACH(side, 2) add_to_sheet(sheet->row, weights_of(pass, layer, CURVES), knots + side, width);
        }
        transpose(sheet->row, width, curves->row, BLOCK, BLOCK, width);
        block *token = out->value + (b * out->tokens + t) * width;
        EACH(c, width) UNROLLED(p, PARTS) {
            const count at = t * width + c;
            vector views = multiply_add(number.line.part[p], splat(slopes[at]), curves[c].part[p]);
            if (amplitudes) {
                const vector turns = periodic_turns(frequencies, phases, at, number.quantile.part[p]);
                views = multiply_add(cosine_of_turns(turns), splat(amplitudes[at]), views);
            }
            token[c].part[p] += views;
        }
    }
    return_blocks(pass, sheet, 2 * width);
}

/* For one channel of one column: each row's terms of four gradients, summed over the blocks. */
typedef struct {
    block slope, amplitude, phase, frequency;
} ViewSums;

INLINE void add_view_terms(Pass *pass, const Layer *layer, count at, const Number *number, const block *d,
                           ViewSums *sums) {
    const float *frequencies = weights_of(pass, layer, FREQUENCIES);
    const float *phases = weights_of(pass, layer, PHASES);
    UNROLLED(p, PARTS) {
        sums->slope.part[p] += d->part[p] * number->line.part[p];
        if (!frequencies) continue;
        const vector turns = periodic_turns(frequencies, phases, at, number->quantile.part[p]);
        const vector fall = d->part[p] * sine_of_turns(turns);
        sums->amplitude.part[p] += d->part[p] * cosine_of_turns(turns);
        sums->phase.part[p] -= fall;
        sums->frequency.part[p] -= fall * number->quantile.part[p];
    }
}

static void add_view_gradients(Pass *pass, const Layer *layer, count at, const ViewSums *sums) {
    const float *amplitudes = weights_of(pass, layer, AMPLITUDES);
    const float pi = 0.5 / TURNS_PER_RADIAN;
    gradient_of(pass, layer, SLOPES)[at] += sum_of_block(&sums->slope);
    if (!amplitudes) return;
    gradient_of(pass, layer, AMPLITUDES)[at] += sum_of_block(&sums->amplitude);
    gradient_of(pass, layer, PHASES)[at] += sum_of_block(&sums->phase) * amplitudes[at];
    gradient_of(pass, layer, FREQUENCIES)[at] += sum_of_block(&sums->frequency) * amplitudes[at] * pi;
}

static void views_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const ViewSettings *settings = layer->settings;
    const Tensor *numbers = input_of(pass, layer, 1);
    const count width = out->channels;
    const count scratch_size = width * (1 + sizeof(ViewSums) / sizeof(block));
    block *sheet = take_blocks(pass, scratch_size);
    ViewSums *sums = (ViewSums *)(sheet + width);
    EACH(t, numbers->tokens) {
        memset(sums, 0, width * sizeof(ViewSums));
        EACH(b, pass->blocks) {
            const Number number = read_number(numbers, b, t);
            const block *d_token = out->gradient + (b * out->tokens + t) * width;
            transpose(d_token->row, BLOCK, sheet->row, width, width, BLOCK);
            EACH(resolution, settings->resolutions) {
                Lookup knots[2];
                lookup_knots(settings, &number, t, resolution, knots);
                EACH(side, 2) add_to_table(gradient_of(pass, layer, CURVES), sheet->row, knots + side, width);
            }
            EACH(c, width) add_view_terms(pass, layer, t * width + c, &number, d_token + c, sums + c);
        }
        EACH(c, width) add_view_gradients(pass, layer, t * width + c, sums + c);
    }
    return_blocks(pass, sheet, scratch_size);
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation views = {views_forward, views_backward, .in_place = 1};

enum { GATE, NAMES };

typedef struct {
    count numeric;          /* the first columns, to which embedding_gain does not apply */
    double embedding_gain;  /* of categories and of column names */
    const count *places;    /* (members, columns): each column's token; NULL if none is shared */
    count first_shared;     /* the tokens from here on are sums of several columns */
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
    Placement place = {.token = column, .value_gain = 1, .gate = 1, .name_gain = settings->embedding_gain};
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

/* Gate each column's value, add the embedding of its name, and put it in a token that it may share. */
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
            EACH(b, pass->blocks) UNROLLED(p, PARTS) {
                const count at = (b * x->tokens + column) * width + c;
                const vector d = out->gradient[(b * out->tokens + place.token) * width + c].part[p];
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
