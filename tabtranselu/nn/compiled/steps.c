/* Training steps, as steps.py and optimizer.py define them. A member takes many in a row, on one
   thread, and waits for no other. */
#include <math.h>

#include "training.h"

/* Set the outputs' slopes. Gives the rows' weighted losses, summed, and averaged over the heads. */
static double score(pass *p, count rows, count batch) {
    const table *data = p->data;
    const count heads = p->net->n_outputs;
    double sum = 0;
    EACH(b, p->blocks) {
        const count *own = p->rows + b * WIDE;
        wide weight;
        EACH(lane, WIDE) weight[lane] = b * WIDE + lane < rows ? data->weights[own[lane]] / heads : 0;
        const wide share = weight / (float)batch;
        EACH(head, heads) {
            tensor *t = p->tensors + p->net->outputs[head];
            wide *y = t->value + b, *slope = slope_of(p, t) + b, loss;
            if (data->values) {
                EACH(lane, WIDE) loss[lane] = (*y)[lane] - data->values[own[lane]];
                *slope = 2 * loss * share, loss *= loss;
            } else {
                wide top = *y, total = {0};
                EACH(k, t->channels) top = higher(top, y[k * t->pitch]);
                EACH(k, t->channels) total += slope[k * t->pitch] = exp_below_zero(y[k * t->pitch] - top);
                EACH(k, t->channels) slope[k * t->pitch] *= share / total;
                EACH(lane, WIDE) {
                    const count right = data->classes[own[lane]] * t->pitch;
                    loss[lane] = logf(total[lane]) + (top[lane] - y[right][lane]);
                    slope[right][lane] -= share[lane];
                }
            }
            sum += total_of(loss * weight);
        }
    }
    return sum;
}

/* Take one parameter's step, which is the `steps`-th, and clear its gradient. */
static void update(pass *p, const training *t, count which, double rate, count steps) {
    const parameter *own = p->net->parameters + which;
    const treatment how = t->treatments[which];
    const count size = own->rows * own->columns;
    float *restrict values = values_of(p, which), *restrict d = p->gradients[which];
    float *restrict mean = t->mean + (values - t->weights);
    const float kept = 1 - rate * how.rate * how.decay, newest = 1 - t->beta1;
    if (how.muon) {
        EACH(e, size) mean[e] += newest * (d[e] - mean[e]), values[e] *= kept, d[e] = 0;
        muon_step(p, values, mean, own->rows, own->columns,
                  rate * how.rate * how.muon * sqrt(own->rows > own->columns ? own->rows : own->columns));
    } else {
        float *restrict square = t->square + (values - t->weights);
        const double correction = sqrt(1 - pow(t->beta2, steps));
        const float floor = t->epsilon * correction, newest_square = 1 - t->beta2;
        const float step = rate * how.rate * correction / (1 - pow(t->beta1, steps));
        EACH(e, size) {
            mean[e] += newest * (d[e] - mean[e]);
            square[e] += newest_square * (d[e] * d[e] - square[e]);
            values[e] = values[e] * kept - step * mean[e] / (sqrtf(square[e]) + floor), d[e] = 0;
        }
    }
    if (!t->average) return;
    float *restrict average = t->average + (values - t->weights);
    const float share = fmin(1, t->averaged / steps);
    EACH(e, size) average[e] += share * (values[e] - average[e]);
}

static void train_member(void *asked, count member) {
    const training *t = asked;
    const program *net = t->net;
    pass p = begin_passes(net, t->data, member);
    p.gradients = scratch(net->n_parameters * sizeof(float *));
    EACH(i, net->n_parameters) {
        const count bytes = 4 * net->parameters[i].rows * net->parameters[i].columns;
        p.gradients[i] = memset(scratch(bytes), 0, bytes);
    }
    for (count start = 0, step = 0; start < t->data->length; start += t->batch, step++) {
        const count batch = least(t->batch, t->data->length - start), most = net->blocks * WIDE;
        for (count first = 0; first < batch; first += most) {
            p.key = key_for(key_for(key_for(t->seed, member), t->steps + step), first);
            forward(&p, start + first, least(most, batch - first));
            t->losses[member] += score(&p, least(most, batch - first), batch);
            backward(&p);
        }
        EACH(i, net->n_parameters) update(&p, t, i, t->rates[step], t->steps + step + 1);
    }
    EACH(i, net->n_parameters) free(p.gradients[i]);
    free(p.gradients);
    end_passes(&p);
}

/* A step for each batch of each member's rows. */
void train_rows(training *t, count threads) { in_parallel(train_member, t, t->net->members, threads); }
