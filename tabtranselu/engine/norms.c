/* Layer norm and batch norm. Both save the standardised input, followed by the inverse of each
   standard deviation, for the backward pass. */
#include "engine.h"

enum { GAIN, BIAS };

typedef struct {
    double epsilon;
} LayerNormSettings;

/* Standardise each token over its channels. */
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
        EACH(c, channels) UNROLLED(p, PARTS) mean[p] += x[c].part[p];
        UNROLLED(p, PARTS) mean[p] *= share;
        EACH(c, channels) UNROLLED(p, PARTS) {
            const vector centred = x[c].part[p] - mean[p];
            squares[p] = multiply_add(centred, centred, squares[p]);
        }
        UNROLLED(p, PARTS) {
            scale[p] = 1 / square_root(squares[p] * share + epsilon);
            scales[panel].part[p] = scale[p];
        }
        EACH(c, channels) UNROLLED(p, PARTS) {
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
        EACH(c, channels) UNROLLED(p, PARTS) {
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
        EACH(c, channels) UNROLLED(p, PARTS) {
            const vector centred = multiply_add(d[c].part[p], splat(gain[c]), shift[p]);
            d[c].part[p] = multiply_add(stretch[p], standard[c].part[p], centred) * scale.part[p];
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
} Moments;

/* Of one channel, over the batch. */
static Moments batch_moments(const Pass *pass, const block *x, count channels) {
    block sum = {0}, squares = {0};
    EACH(b, pass->blocks) UNROLLED(p, PARTS) sum.part[p] += without_filler(pass, b, p, x[b * channels].part[p]);
    const float mean = sum_of_block(&sum) / pass->n_rows;
    EACH(b, pass->blocks) UNROLLED(p, PARTS) {
        const vector centred = without_filler(pass, b, p, x[b * channels].part[p] - mean);
        squares.part[p] = multiply_add(centred, centred, squares.part[p]);
    }
    return (Moments){mean, sum_of_block(&squares) / pass->n_rows};
}

static void track_moments(const BatchNormSettings *settings, count c, Moments batch, count rows) {
    const float momentum = settings->momentum;
    const float unbiased = rows > 1 ? batch.variance * rows / (rows - 1) : 0;
    settings->running_mean[c] += momentum * (batch.mean - settings->running_mean[c]);
    settings->running_variance[c] += momentum * (unbiased - settings->running_variance[c]);
}

/* Standardise each channel of one token: over the batch in training, else by the running moments. */
static void batch_norm_forward(Pass *pass, const Layer *layer, Tensor *out) {
    const BatchNormSettings *settings = layer->settings;
    const block *x = input_of(pass, layer, 0)->value;
    const count channels = out->channels;
    block *standard = take_saved(pass, out, out->size + pieces_in(channels, BLOCK));
    float *scales = (float *)(standard + out->size);
    if (is_training(pass)) *settings->batches_tracked += 1;
    EACH(c, channels) {
        Moments moments = {settings->running_mean[c], settings->running_variance[c]};
        if (is_training(pass)) {
            moments = batch_moments(pass, x + c, channels);
            track_moments(settings, c, moments, pass->n_rows);
        }
        const float scale = 1 / __builtin_sqrtf(moments.variance + (float)settings->epsilon);
        const vector gain = splat(weights_of(pass, layer, GAIN)[c]);
        const vector bias = splat(weights_of(pass, layer, BIAS)[c]);
        scales[c] = scale;
        EACH(b, pass->blocks) UNROLLED(p, PARTS) {
            const vector value = (x[b * channels + c].part[p] - moments.mean) * scale;
            standard[b * channels + c].part[p] = value;
            out->value[b * channels + c].part[p] = multiply_add(value, gain, bias);
        }
    }
}

static void batch_norm_backward(Pass *pass, const Layer *layer, Tensor *out) {
    const count channels = out->channels;
    const float *scales = (const float *)(out->saved + out->size);
    EACH(c, channels) {
        const block *standard = out->saved + c;
        block *d = out->gradient + c;
        block gain_sums = {0}, bias_sums = {0}; /* the filler's gradients are zero */
        EACH(b, pass->blocks) UNROLLED(p, PARTS) {
            const vector d_out = d[b * channels].part[p];
            gain_sums.part[p] = multiply_add(d_out, standard[b * channels].part[p], gain_sums.part[p]);
            bias_sums.part[p] += d_out;
        }
        const float d_gain = sum_of_block(&gain_sums);
        const float d_bias = sum_of_block(&bias_sums);
        gradient_of(pass, layer, GAIN)[c] += d_gain;
        gradient_of(pass, layer, BIAS)[c] += d_bias;
        const float shift = -d_bias / pass->n_rows;
        const vector stretch = splat(-d_gain / pass->n_rows);
        const float scale = scales[c] * weights_of(pass, layer, GAIN)[c];
        EACH(b, pass->blocks) UNROLLED(p, PARTS) {
            const vector centred = d[b * channels].part[p] + shift;
            const vector d_x = multiply_add(stretch, standard[b * channels].part[p], centred) * scale;
            d[b * channels].part[p] = without_filler(pass, b, p, d_x);
        }
    }
    hand_gradient(pass, out, input_of(pass, layer, 0));
}

EXPORT const Operation batch_norm = {batch_norm_forward, batch_norm_backward};
