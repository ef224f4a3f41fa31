/* Training steps: the loss, and AdamW or Muon. A member takes many steps in a row, on one thread,
   and waits for no other. structures.py repeats the two structures. */
#include "engine.h"
#include "random.h"

enum { SQUARED_ERROR, PINBALL, POISSON }; /* a regressor's losses */

/* As in nn/rates.py: above this output, the rate goes on in a straight line. */
#define BEND 3.0f
#define RATE_AT_BEND 20.085537f

/* The optimiser's state for one parameter. The arrays are laid out as its values are. */
typedef struct {
    float *mean, *square; /* running means of the gradient and of its square */
    float *average;       /* of the weights, or NULL */
    double rate;          /* its multiple of the learning rate */
    double decay;
    double muon; /* above 0: take Muon's step, at this multiple of the rate, and not Adam's */
} State;

typedef struct {
    const Program *program;
    const Rows *data;
    const count *classes; /* for each row of the table; NULL in regression */
    const float *values;  /* NULL in classification */
    const float *weights;
    const State *states; /* one for each parameter */
    const double *rates; /* the learning rate of each step to come */
    double *losses;      /* each member's weighted sum is added to its entry */
    count batch_size, steps_taken, seed;
    double beta1, beta2, epsilon;
    double averaging; /* step n moves the average by this / n of the way to the weights */
    count loss;       /* in regression */
    double quantile;  /* for PINBALL */
} Training;

/* For one block of rows: the loss, with its gradient times `share` written to d_outputs. */
static block squared_error(const block *outputs, block *d_outputs, const float *values,
                           const count *rows, const block *share) {
    block loss;
    EACH(r, BLOCK) {
        const float error = outputs->row[r] - values[rows[r]];
        d_outputs->row[r] = 2 * error * share->row[r];
        loss.row[r] = error * error;
    }
    return loss;
}

/* The same for twice the pinball loss, which at the quantile 0.5 is the absolute error. */
static block pinball(const block *outputs, block *d_outputs, const float *values, double quantile,
                     const count *rows, const block *share) {
    const float slope_above = 2 * (1 - quantile), slope_below = -2 * quantile;
    block loss;
    EACH(r, BLOCK) {
        const float error = outputs->row[r] - values[rows[r]];
        const float slope = error > 0 ? slope_above : slope_below;
        d_outputs->row[r] = slope * share->row[r];
        loss.row[r] = slope * error;
    }
    return loss;
}

/* The same for the Poisson deviance of the rates that the outputs stand for. */
static block poisson(const block *outputs, block *d_outputs, const float *values, const count *rows,
                     const block *share) {
    block targets, loss;
    EACH(r, BLOCK) targets.row[r] = values[rows[r]];
    UNROLLED(p, PARTS) {
        const vector target = targets.part[p];
        const vector up_to_bend = minimum(splat(BEND), outputs->part[p]);
        const vector stretch = 1 + (outputs->part[p] - up_to_bend);
        const vector rate = RATE_AT_BEND * exp_below_zero(up_to_bend - BEND) * stretch;
        const vector log_rate = up_to_bend + logarithm(stretch);
        const vector log_ratio = logarithm(maximum(splat(1e-30f), target)) - log_rate;
        d_outputs->part[p] = 2 * (rate - target) / stretch * share->part[p];
        loss.part[p] = 2 * (target * log_ratio + rate - target);
    }
    return loss;
}

/* The same for classes. */
static block cross_entropy(const block *logits, block *d_logits, count n_classes,
                           const count *classes, const count *rows, const block *share) {
    block highest = logits[0], loss;
    UNROLLED(p, PARTS) {
        vector sum = {0};
        EACH(k, n_classes) highest.part[p] = maximum(highest.part[p], logits[k].part[p]);
        EACH(k, n_classes) {
            d_logits[k].part[p] = exp_below_zero(logits[k].part[p] - highest.part[p]);
            sum += d_logits[k].part[p];
        }
        EACH(k, n_classes) d_logits[k].part[p] *= share->part[p] / sum;
        loss.part[p] = logarithm(sum);
    }
    EACH(r, BLOCK) {
        const count right = classes[rows[r]];
        loss.row[r] += highest.row[r] - logits[right].row[r];
        d_logits[right].row[r] -= share->row[r];
    }
    return loss;
}

/* Set the heads' gradients, for the mean loss of a batch of this size.
   Gives the weighted losses of the pass's rows, summed, and averaged over the heads. */
static double score(Pass *pass, const Training *training, count batch_size) {
    const Program *program = pass->program;
    const float *values = training->values;
    double sum = 0;
    EACH(b, pass->blocks) {
        const count *rows = pass->rows + b * BLOCK;
        block weight = {0}, share;
        EACH(r, smaller(BLOCK, pass->n_rows - b * BLOCK))
            weight.row[r] = training->weights[rows[r]] / program->n_heads;
        UNROLLED(p, PARTS) share.part[p] = weight.part[p] / (float)batch_size;
        EACH(head, program->n_heads) {
            Tensor *out = pass->tensors + program->heads[head];
            if (!out->gradient) out->gradient = take_zeros(pass, out->size);
            const block *outputs = out->value + b * out->channels;
            block *d_outputs = out->gradient + b * out->channels;
            block loss;
            if (training->classes)
                loss = cross_entropy(outputs, d_outputs, out->channels, training->classes, rows,
                                     &share);
            else if (training->loss == PINBALL)
                loss = pinball(outputs, d_outputs, values, training->quantile, rows, &share);
            else if (training->loss == POISSON)
                loss = poisson(outputs, d_outputs, values, rows, &share);
            else
                loss = squared_error(outputs, d_outputs, values, rows, &share);
            UNROLLED(p, PARTS) loss.part[p] *= weight.part[p];
            sum += sum_of_block(&loss);
        }
    }
    return sum;
}

/* By squaring, since libm's pow is not the same everywhere. */
static double power(double base, count exponent) {
    double result = 1;
    for (; exponent; exponent /= 2, base *= base)
        if (exponent % 2) result *= base;
    return result;
}

/* The constants of one parameter's step. */
typedef struct {
    float kept;                     /* of the weights, after their decay */
    float mean_share, square_share; /* of the newest gradient */
    float size, epsilon;            /* Adam's, with its corrections for bias */
} Step;

/* AdamW's update of the two running means and of the weights. */
INLINE void adam_step(Step step, float *restrict values, const float *restrict gradient,
                      float *restrict mean, float *restrict square, count length) {
    EACH(i, length) {
        mean[i] += step.mean_share * (gradient[i] - mean[i]);
        square[i] += step.square_share * (gradient[i] * gradient[i] - square[i]);
        values[i] = values[i] * step.kept -
                    step.size * mean[i] / (__builtin_sqrtf(square[i]) + step.epsilon);
    }
}

/* Close the gaps that gradient_pitch() leaves between the rows. */
static void pack_gradient(const Parameter *parameter, float *gradient) {
    const count pitch = gradient_pitch(parameter), columns = parameter->columns;
    if (pitch == columns) return;
    EACH(r, parameter->rows)
        memmove(gradient + r * columns, gradient + r * pitch, columns * sizeof(float));
}

static count gradient_bytes(const Parameter *parameter) {
    return parameter->rows * gradient_pitch(parameter) * sizeof(float);
}

/* Take one parameter's step, which is the `number`-th from 1, and clear its gradient. */
static void update(Pass *pass, const Training *training, count which, double learning_rate,
                   count number) {
    const Parameter *parameter = pass->program->parameters + which;
    const State *state = training->states + which;
    const count offset = pass->member * parameter->member_stride;
    const count length = parameter->rows * parameter->columns;
    float *restrict values = parameter->values + offset;
    float *restrict mean = state->mean + offset;
    float *restrict gradient = pass->gradients[which];
    const double rate = learning_rate * state->rate;
    const double correction = __builtin_sqrt(1 - power(training->beta2, number));
    const Step step = {
        .kept = 1 - rate * state->decay,
        .mean_share = 1 - training->beta1,
        .square_share = 1 - training->beta2,
        .size = rate * correction / (1 - power(training->beta1, number)),
        .epsilon = training->epsilon * correction,
    };
    pack_gradient(parameter, gradient);
    if (state->muon) {
        EACH(i, length) {
            mean[i] += step.mean_share * (gradient[i] - mean[i]);
            values[i] *= step.kept;
        }
        const count long_side = length / smaller(parameter->rows, parameter->columns);
        const float size = rate * state->muon * __builtin_sqrt(long_side);
        muon_step(pass, values, mean, parameter->rows, parameter->columns, size);
    } else {
        adam_step(step, values, gradient, mean, state->square + offset, length);
    }
    memset(gradient, 0, gradient_bytes(parameter));
    if (!state->average) return;
    float *restrict average = state->average + offset;
    const float share = training->averaging < number ? training->averaging / number : 1;
    EACH(i, length) average[i] += share * (values[i] - average[i]);
}

/* All of one member's steps. A batch's gradient is summed over passes of a fixed size. */
static void train_member(void *request, count member) {
    const Training *training = request;
    const Program *program = training->program;
    const count length = training->data->length;
    const count pass_rows =
        program->whole_batch ? smaller(training->batch_size, length) : program->pass_rows;
    Pass pass = begin_passes(program, training->data, member, pass_rows);
    pass.gradients = allocate(program->n_parameters * sizeof(float *));
    EACH(i, program->n_parameters) {
        const count bytes = gradient_bytes(program->parameters + i);
        pass.gradients[i] = memset(allocate(bytes), 0, bytes);
    }
    EACH(step, pieces_in(length, training->batch_size)) {
        const count start = step * training->batch_size;
        const count batch_size = smaller(training->batch_size, length - start);
        const count number = training->steps_taken + step + 1;
        const uint64_t step_key = subkey(subkey(training->seed, member), number);
        for (count first = 0; first < batch_size; first += pass_rows) {
            pass.key = subkey(step_key, first);
            run_forward(&pass, start + first, smaller(pass_rows, batch_size - first));
            training->losses[member] += score(&pass, training, batch_size);
            run_backward(&pass);
        }
        EACH(i, program->n_parameters) update(&pass, training, i, training->rates[step], number);
    }
    EACH(i, program->n_parameters) free(pass.gradients[i]);
    free(pass.gradients);
    end_passes(&pass);
}

/* Take a step for each batch of each member's rows. */
EXPORT void train(Training *training, count threads) {
    in_parallel(train_member, training, training->program->members, threads);
}
