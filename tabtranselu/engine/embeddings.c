/* Embeddings of codes, and the views of numbers, as nn/tokens.py defines them. */
#include "engine.h"
#include "functions.h"

/* Embeddings are read a row of the table at a time. So a panel's are summed in a sheet, which is
   the panel transposed: (BLOCK, width) floats. A lookup is an embedding for each of its rows. */
typedef struct {
    int32_t entries[BLOCK];
    block shares;
} Lookup;

INLINE void add_scaled(float *restrict to, const float *restrict from, float share, count width) {
    if (width == 8)
        UNROLLED(c, 8) to[c] += share * from[c]; /* the default recipe's: one instruction */
    else
        EACH(c, width) to[c] += share * from[c];
}

INLINE void add_to_sheet(float *sheet, const float *table, const Lookup *lookup, count width) {
    EACH(r, BLOCK)
        add_scaled(sheet + r * width, table + lookup->entries[r] * width, lookup->shares.row[r],
                   width);
}

INLINE void add_to_table(float *d_table, const float *sheet, const Lookup *lookup, count width) {
    EACH(r, BLOCK)
        add_scaled(d_table + lookup->entries[r] * width, sheet + r * width, lookup->shares.row[r],
                   width);
}

typedef struct {
    count first_column;  /* of the codes; each from there on gets a token */
    const count *starts; /* each token's first entry in the table */
    const float *trust;  /* a factor for each entry, or NULL */
} EmbeddingSettings;

INLINE Lookup lookup_codes(const Pass *pass, const EmbeddingSettings *settings, count b,
                           count token) {
    const int16_t *codes = pass->data->codes + settings->first_column + token;
    Lookup lookup;
    EACH(r, BLOCK) {
        const count entry =
            settings->starts[token] + codes[pass->rows[b * BLOCK + r] * pass->data->columns];
        lookup.entries[r] = entry;
        lookup.shares.row[r] = settings->trust ? settings->trust[entry] : 1;
    }
    return lookup;
}

/* The embedding of each column's code (Section 3.1.1). */
static void embedding_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const count width = out->channels;
    block *sheet = take_blocks(pass, width);
    EACH(b, pass->blocks)
        EACH(t, out->tokens) {
            const Lookup lookup = lookup_codes(pass, layer->settings, b, t);
            memset(sheet, 0, width * sizeof(block));
            add_to_sheet(sheet->row, weights_of(pass, layer, 0), &lookup, width);
            transpose(sheet->row, width, out->value[(b * out->tokens + t) * width].row, BLOCK,
                      BLOCK, width);
        }
    return_blocks(pass, sheet, width);
}

static void embedding_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const count width = out->channels;
    block *sheet = take_blocks(pass, width);
    EACH(b, pass->blocks)
        EACH(t, out->tokens) {
            const Lookup lookup = lookup_codes(pass, layer->settings, b, t);
            transpose(out->gradient[(b * out->tokens + t) * width].row, BLOCK, sheet->row, width,
                      width, BLOCK);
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
INLINE void lookup_knots(const ViewSettings *settings, const Number *number, count t,
                         count resolution, Lookup knots[2]) {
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
INLINE vector periodic_turns(const float *frequencies, const float *phases, count at,
                             vector quantile) {
    return multiply_add(quantile, splat(0.5f * frequencies[at]),
                        splat(phases[at] * (float)TURNS_PER_RADIAN));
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
    EACH(t, numbers->tokens)
        EACH(b, pass->blocks) {
            const Number number = read_number(numbers, b, t);
            memset(sheet, 0, width * sizeof(block));
            EACH(resolution, settings->resolutions) {
                Lookup knots[2];
                lookup_knots(settings, &number, t, resolution, knots);
                EACH(side, 2)
                    add_to_sheet(sheet->row, weights_of(pass, layer, CURVES), knots + side, width);
            }
            transpose(sheet->row, width, curves->row, BLOCK, BLOCK, width);
            block *token = out->value + (b * out->tokens + t) * width;
            EACH(c, width)
                UNROLLED(p, PARTS) {
                    const count at = t * width + c;
                    vector views =
                        multiply_add(number.line.part[p], splat(slopes[at]), curves[c].part[p]);
                    if (amplitudes) {
                        const vector turns =
                            periodic_turns(frequencies, phases, at, number.quantile.part[p]);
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

/* Add one block's terms, given the gradient `d` of the token's channel. */
INLINE void add_view_terms(Pass *pass, const Layer *layer, count at, const Number *number,
                           const block *d, ViewSums *sums) {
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
    gradient_of(pass, layer, FREQUENCIES)[at] +=
        sum_of_block(&sums->frequency) * amplitudes[at] * pi;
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
                EACH(side, 2)
                    add_to_table(gradient_of(pass, layer, CURVES), sheet->row, knots + side, width);
            }
            EACH(c, width)
                add_view_terms(pass, layer, t * width + c, &number, d_token + c, sums + c);
        }
        EACH(c, width) add_view_gradients(pass, layer, t * width + c, sums + c);
    }
    return_blocks(pass, sheet, scratch_size);
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation views = {views_forward, views_backward, .in_place = 1};
