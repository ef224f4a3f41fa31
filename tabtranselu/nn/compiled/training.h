/* What a run of training steps is given. training/steps.py writes it, and explains its fields. */
#pragma once
#include "program.h"

typedef struct {
    double rate, decay, muon;
} treatment;

typedef struct {
    const program *net;
    const table *data;
    const treatment *treatments;
    float *weights, *mean, *square, *average;
    const double *rates;
    double *losses;
    count batch, steps, seed;
    double beta1, beta2, epsilon, averaged;
} training;

/* values -= size * mean, orthogonalised */
void muon_step(pass *p, float *values, const float *mean, count rows, count columns, float size);
