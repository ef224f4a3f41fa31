/* Weighted sums of embedding rows, and the table's gradient.
   table is (members, entries, width); index and share are (members, tokens, terms). */
#include "simd.h"

void lookup_forward(const float *table, const count *index, const float *share, float *out,
                    count members, count entries, count width, count tokens, count terms) {
    for (count m = 0; m < members; m++)
        for (count t = m * tokens; t < (m + 1) * tokens; t++)
            for (count c = 0; c < width; c += LANES) {
                vec sum = {0};
                for (count k = t * terms; k < (t + 1) * terms; k++)
                    sum += share[k] * AT(table + (m * entries + index[k]) * width + c);
                AT(out + t * width + c) = sum;
            }
}

void lookup_backward(float *d_table, const count *index, const float *share, const float *d_out,
                     count members, count entries, count width, count tokens, count terms) {
    for (count m = 0; m < members; m++)
        for (count t = m * tokens; t < (m + 1) * tokens; t++)
            for (count k = t * terms; k < (t + 1) * terms; k++)
                for (count c = 0; c < width; c += LANES)
                    AT(d_table + (m * entries + index[k]) * width + c) +=
                        share[k] * AT(d_out + t * width + c);
}
