/* Layer norm and batch norm. */
#include "engine.h"

enum { GAIN, BIAS };

typedef struct {
    double epsilon;
} LayerNormSettings;

/* Standardise each token over its channels. For the backward pass it saves the standardised values,
   followed by the inverse of each token's standard deviation. */
static void layer_norm_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const LayerNormSettings *settings = layer->settings;
    const float epsilon = settings->epsilon;
    const float *gain = weights_of(pass, layer, GAIN);
    const float *bias = weights_of(pass, layer, BIAS);
    const count channels = out->channels;
    const float share = 1.0f / channels;
    block *scales = take_saved(pass, out, out->size + out->panels) + out->size;
    EACH(panel, out->panels) {
        const block *x = input_of(pass, layer, 0)->value + panel * channels;
        block *standard = out->saved + panel * channels;
        block *y = out->value + panel * channels;
        vector mean[PARTS] = {0}, squares[PARTS] = {0}, scale[PARTS];
        EACH(c, channels)
            UNROLLED(p, PARTS) mean[p] += x[c].part[p];
        UNROLLED(p, PARTS) mean[p] *= share;
        EACH(c, channels)
            UNROLLED(p, PARTS) {
                const vector centred = x[c].part[p] - mean[p];
                squares[p] = multiply_add(centred, centred, squares[p]);
            }
        UNROLLED(p, PARTS) {
            const vector zero_or_nan = squares[p] - squares[p]; /* NaN on overflow, as in torch */
            scale[p] = 1 / square_root(squares[p] * share + epsilon) + zero_or_nan;
            scales[panel].part[p] = scale[p];
        }
        EACH(c, channels)
            UNROLLED(p, PARTS) {
                const vector value = (x[c].part[p] - mean[p]) * scale[p];
                standard[c].part[p] = value;
                y[c].part[p] = multiply_add(value, splat(gain[c]), splat(bias[c]));
            }
    }
}

static void layer_norm_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const float *gain = weights_of(pass, layer, GAIN);
    const count channels = out->channels;
    const float share = 1.0f / channels;
    block *d_gain = take_zeros(pass, 2 * channels);
    block *d_bias = d_gain + channels;
    EACH(panel, out->panels) {
        const block *standard = out->saved + panel * channels;
        const block scale = out->saved[out->size + panel];
        block *d = out->gradient + panel * channels;
        /* Standardising removes the parts of the gradient that shift or stretch a whole token. */
        vector shift[PARTS] = {0}, stretch[PARTS] = {0};
        EACH(c, channels)
            UNROLLED(p, PARTS) {
                const vector d_out = d[c].part[p];
                const vector value = standard[c].part[p];
                const vector d_standard = d_out * gain[c];
                shift[p] += d_standard;
                stretch[p] = multiply_add(d_standard, value, stretch[p]);
                d_gain[c].part[p] = multiply_add(d_out, value, d_gain[c].part[p]);
                d_bias[c].part[p] += d_out;
            }
        UNROLLED(p, PARTS) {
            shift[p] *= -share;
            stretch[p] *= -share;
        }
        EACH(c, channels)
            UNROLLED(p, PARTS) {
                const vector centred = multiply_add(d[c].part[p], splat(gain[c]), shift[p]);
                d[c].part[p] =
                    multiply_add(stretch[p], standard[c].part[p], centred) * scale.part[p];
            }
    }
    EACH(c, channels) {
        gradient_of(pass, layer, GAIN)[c] += sum_of_block(d_gain + c);
        gradient_of(pass, layer, BIAS)[c] += sum_of_block(d_bias + c);
    }
    return_blocks(pass, d_gain, 2 * channels);
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation layer_norm = {layer_norm_forward, layer_norm_backward};

/* The buffers are those of a torch.nn.BatchNorm1d, so the network has one member. */
typedef struct {
    double epsilon, momentum;
    float *running_mean, *running_variance;
    count *batches_tracked;
} BatchNormSettings;

/* x in the lanes that hold rows of the batch, and 0 in those that only fill up the last block. */
INLINE vector without_filler(const Pass *pass, count b, int p, vector x) {
    const integers rows = (integers)lane_numbers() + (int32_t)(b * BLOCK + p * LANES);
    return where(rows < (int32_t)pass->n_rows, x, splat(0));
}

typedef struct {
    float mean, variance;
    float scale;          /* 1 / the standard deviation */
    float shift, stretch; /* the backward pass's terms */
} Channel;

/* Each channel's mean and variance over the batch. */
static void find_moments(Pass *pass, const Tensor *x, Channel *channels) {
    const count width = x->channels;
    block *sums = take_zeros(pass, 2 * width);
    block *squares = sums + width;
    EACH(b, pass->blocks)
        EACH(c, width)
            UNROLLED(p, PARTS) {
                sums[c].part[p] += without_filler(pass, b, p, x->value[b * width + c].part[p]);
            }
    EACH(c, width) channels[c].mean = sum_of_block(sums + c) / pass->n_rows;
    EACH(b, pass->blocks)
        EACH(c, width)
            UNROLLED(p, PARTS) {
                const vector centred =
                    without_filler(pass, b, p, x->value[b * width + c].part[p] - channels[c].mean);
                squares[c].part[p] = multiply_add(centred, centred, squares[c].part[p]);
            }
    EACH(c, width) channels[c].variance = sum_of_block(squares + c) / pass->n_rows;
    return_blocks(pass, sums, 2 * width);
}

/* Move the running moments towards the batch's, as torch does. */
static void track_moments(const BatchNormSettings *settings, const Channel *channels, count width,
                          count rows) {
    const float momentum = settings->momentum;
    const float kept = 1 - settings->momentum;
    EACH(c, width) {
        const float unbiased = rows > 1 ? channels[c].variance * rows / (rows - 1) : 0;
        /* In this form, a variance that has overflowed stays infinite and does not become NaN. */
        settings->running_mean[c] = kept * settings->running_mean[c] + momentum * channels[c].mean;
        settings->running_variance[c] = kept * settings->running_variance[c] + momentum * unbiased;
    }
    *settings->batches_tracked += 1;
}

/* Standardise each channel of one token: over the batch in training, else by the running moments.
   It saves each channel's moments for the backward pass. */
static void batch_norm_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const BatchNormSettings *settings = layer->settings;
    const Tensor *x = input_of(pass, layer, 0);
    const float *gain = weights_of(pass, layer, GAIN);
    const float *bias = weights_of(pass, layer, BIAS);
    const count width = out->channels;
    Channel *channels =
        (Channel *)take_saved(pass, out, pieces_in(width * sizeof(Channel), sizeof(block)));
    if (is_training(pass)) {
        find_moments(pass, x, channels);
        track_moments(settings, channels, width, pass->n_rows);
    } else {
        EACH(c, width)
            channels[c] = (Channel){settings->running_mean[c], settings->running_variance[c]};
    }
    EACH(c, width)
        channels[c].scale = 1 / __builtin_sqrtf(channels[c].variance + (float)settings->epsilon);
    EACH(b, pass->blocks)
        EACH(c, width)
            UNROLLED(p, PARTS) {
                const vector standard =
                    (x->value[b * width + c].part[p] - channels[c].mean) * channels[c].scale;
                out->value[b * width + c].part[p] =
                    multiply_add(standard, splat(gain[c]), splat(bias[c]));
            }
}

static void batch_norm_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const block *x = input_of(pass, layer, 0)->value;
    const float *gain = weights_of(pass, layer, GAIN);
    const count width = out->channels;
    Channel *channels = (Channel *)out->saved;
    block *d = out->gradient; /* the filler's are zero */
    block *gain_sums = take_zeros(pass, 2 * width);
    block *bias_sums = gain_sums + width;
    EACH(b, pass->blocks)
        EACH(c, width)
            UNROLLED(p, PARTS) {
                const vector standard =
                    (x[b * width + c].part[p] - channels[c].mean) * channels[c].scale;
                gain_sums[c].part[p] =
                    multiply_add(d[b * width + c].part[p], standard, gain_sums[c].part[p]);
                bias_sums[c].part[p] += d[b * width + c].part[p];
            }
    EACH(c, width) {
        const float d_gain = sum_of_block(gain_sums + c);
        const float d_bias = sum_of_block(bias_sums + c);
        gradient_of(pass, layer, GAIN)[c] += d_gain;
        gradient_of(pass, layer, BIAS)[c] += d_bias;
        channels[c].shift = -d_bias / pass->n_rows;
        channels[c].stretch = -d_gain / pass->n_rows * channels[c].scale;
    }
    EACH(b, pass->blocks)
        EACH(c, width)
            UNROLLED(p, PARTS) {
                const Channel channel = channels[c];
                const vector shifted = d[b * width + c].part[p] + channel.shift;
                const vector d_standard = multiply_add(x[b * width + c].part[p] - channel.mean,
                                                       splat(channel.stretch), shifted);
                d[b * width + c].part[p] =
                    without_filler(pass, b, p, d_standard * (channel.scale * gain[c]));
            }
    return_blocks(pass, gain_sums, 2 * width);
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation batch_norm = {batch_norm_forward, batch_norm_backward};
