/* Softmax, exp and log of float64 arrays, for portable.py. exp and log work in float32. */
#include "functions.h"

#include "engine.h"

/* Room for this many floats, in whole vectors. */
static float *allocate_floats(count length) {
    const count bytes = pieces_in(length, LANES) * sizeof(vector);
    return memset(allocate(bytes), 0, bytes);
}

/* Of each row of (rows, classes), in place. */
EXPORT void softmax_in_place(double *values, count rows, count classes) {
    float *shares = allocate_floats(rows * classes);
    EACH(r, rows) {
        const double *row = values + r * classes;
        double highest = row[0];
        EACH(k, classes) highest = row[k] > highest ? row[k] : highest;
        EACH(k, classes) shares[r * classes + k] = row[k] - highest;
    }
    EACH(i, pieces_in(rows * classes, LANES))
        ((vector *)shares)[i] = exp_below_zero(((vector *)shares)[i]);
    EACH(r, rows) {
        double sum = 0;
        EACH(k, classes) sum += shares[r * classes + k];
        EACH(k, classes) values[r * classes + k] = shares[r * classes + k] / sum;
    }
    free(shares);
}

EXPORT void log_in_place(double *values, count length) {
    float *rounded = allocate_floats(length);
    EACH(i, length) rounded[i] = values[i];
    EACH(i, pieces_in(length, LANES)) ((vector *)rounded)[i] = logarithm(((vector *)rounded)[i]);
    EACH(i, length) values[i] = rounded[i];
    free(rounded);
}

/* For values that are at most 0. */
EXPORT void exp_in_place(double *values, count length) {
    float *rounded = allocate_floats(length);
    vector *vectors = (vector *)rounded;
    EACH(i, length) rounded[i] = values[i];
    EACH(i, pieces_in(length, LANES)) vectors[i] = exp_below_zero(vectors[i]);
    EACH(i, length) values[i] = rounded[i];
    free(rounded);
}

/* Whether this build rounds as all the others do. */
EXPORT int fuses_multiply_add(void) { return HAS_FMA; }
