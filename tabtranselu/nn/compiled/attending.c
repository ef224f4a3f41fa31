/* softmax(Q K^T / sqrt(d_k)) V: the paper's Equation 2. Q is the first channels of one input, and
   K and V are the last of the other. The backward pass computes the weights again, so memory does
   not grow with the square of the tokens. */
#include "program.h"

#define QUERIES 16                /* at a time */
#define HIGH (WIDE == 16 ? 4 : 2) /* a tile is HIGH x 4 sums */

typedef struct {
    wide *at;
    count row, column;
} grid;

INLINE grid turned(grid g) { return (grid){g.at, g.column, g.row}; }

/* c = a b in each lane, or c += a b. A tile over the edge repeats its last row or column. */
static void lanewise(grid c, grid a, grid b, count rows, count columns, count depth, int adding) {
    for (count i = 0; i < rows; i += HIGH)
        for (count j = 0; j < columns; j += 4) {
            wide sum[HIGH][4];
#define ROW least(i + r, rows - 1)
#define COLUMN least(j + u, columns - 1)
#define EACH_SUM UNROLL for (int r = 0; r < HIGH; r++) FOUR
            EACH_SUM sum[r][u] = all(0);
            if (adding) EACH_SUM sum[r][u] = c.at[ROW * c.row + COLUMN * c.column];
            const wide *left = a.at, *right = b.at;
            for (count k = depth; k; k--, left += a.column, right += b.row)
                EACH_SUM sum[r][u] += left[ROW * a.row] * right[COLUMN * b.column];
            EACH_SUM c.at[ROW * c.row + COLUMN * c.column] = sum[r][u];
        }
}

/* Some queries of one head in one block of rows. Offsets lead to (tokens, channels) grids. */
typedef struct {
    count q, k, v, queries, tokens, width, pitch;
    float scale;
    uint64_t key;
} group;

INLINE grid from(wide *memory, count offset, const group *g) { return (grid){memory + offset, 1, g->pitch}; }

static void find_weights(const group *g, grid shares, wide *queries, wide *memory) {
    const count tokens = g->tokens;
    const float scale = g->scale;
    lanewise(shares, from(queries, g->q, g), turned(from(memory, g->k, g)), g->queries, tokens, g->width, 0);
    wide top[QUERIES], total[QUERIES];
    EACH(i, g->queries) top[i] = shares.at[i * tokens], total[i] = all(0);
    EACH(j, tokens) EACH(i, g->queries) top[i] = higher(top[i], shares.at[i * tokens + j]);
    EACH(i, g->queries) EACH(j, tokens)
        total[i] += shares.at[i * tokens + j] = exp_below_zero((shares.at[i * tokens + j] - top[i]) * scale);
    EACH(i, g->queries) {
        const wide share = 1 / total[i];
        EACH(j, tokens) shares.at[i * tokens + j] *= share;
    }
}

static group group_at(const pass *p, const layer *l, const tensor *out, count block, count head, count first) {
    const count width = out->channels / l->heads, start = head * width * out->pitch + block * out->tokens;
    const count k = start + (input(p, l, 1)->channels - 2 * out->channels) * out->pitch;
    return (group){start + first, k, k + out->channels * out->pitch, least(QUERIES, out->tokens - first),
                   out->tokens, width, out->pitch, 1 / __builtin_sqrtf(width), key_for(key_of(p, l), start + first)};
}

#define EACH_GROUP \
    EACH(block, p->blocks) EACH(head, l->heads) for (count first = 0; first < out->tokens; first += QUERIES)

void attend_forward(pass *p, const layer *l, tensor *out) {
    wide *queries = input(p, l, 0)->value, *memory = input(p, l, 1)->value;
    const grid shares = {take(p, QUERIES * out->tokens), out->tokens, 1};
    EACH_GROUP {
        const group g = group_at(p, l, out, block, head, first);
        find_weights(&g, shares, queries, memory);
        if (dropping(p, l)) drop(shares.at, g.queries * g.tokens, l->dropped, g.key);
        lanewise(from(out->value, g.q, &g), shares, from(memory, g.v, &g), g.queries, g.width, g.tokens, 0);
    }
    give(p, shares.at, QUERIES * out->tokens);
}

void attend_backward(pass *p, const layer *l, tensor *out) {
    tensor *queries = input(p, l, 0), *memory = input(p, l, 1); /* no other layer reads them */
    queries->slope = take(p, queries->channels * out->pitch);
    if (memory != queries) memory->slope = take(p, memory->channels * out->pitch);
    const count square = QUERIES * out->tokens;
    const grid shares = {take(p, 2 * square), out->tokens, 1}, d = {shares.at + square, out->tokens, 1};
    EACH_GROUP {
        const group g = group_at(p, l, out, block, head, first);
        const grid d_out = from(out->slope, g.q, &g);
        find_weights(&g, shares, queries->value, memory->value);
        lanewise(d, d_out, turned(from(memory->value, g.v, &g)), g.queries, g.tokens, g.width, 0);
        if (l->dropped) drop(d.at, g.queries * g.tokens, l->dropped, g.key);
        EACH(i, g.queries) { /* back through softmax */
            wide mean = {0}, *share = shares.at + i * g.tokens, *slope = d.at + i * g.tokens;
            EACH(j, g.tokens) mean += share[j] * slope[j];
            EACH(j, g.tokens) slope[j] = share[j] * (slope[j] - mean) * g.scale;
        }
        if (l->dropped) drop(shares.at, g.queries * g.tokens, l->dropped, g.key);
        lanewise(from(memory->slope, g.v, &g), turned(shares), d_out, g.tokens, g.width, g.queries, first > 0);
        lanewise(from(memory->slope, g.k, &g), turned(d), from(queries->value, g.q, &g), g.tokens, g.width, g.queries, first > 0);
        lanewise(from(queries->slope, g.q, &g), d, from(memory->value, g.k, &g), g.queries, g.width, g.tokens, 0);
    }
    give(p, shares.at, 2 * square);
}
