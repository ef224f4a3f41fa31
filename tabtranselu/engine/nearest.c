/* For each query, the keys with the lowest bias - query . key, in no order, and their distances.

   Each lane holds another query, so a key is read once for a group of them, and no matrix of scores
   is stored. nn/memory.py has the definition. */
#include "engine.h"

#define KEYS 4 /* at a time; the number of stored keys is a multiple of it */
#define VECTORS                                                                                    \
    (LANES / 4) /* of queries at a time: with KEYS, as many sums as the registers hold */
#define GROUP (VECTORS * LANES)

typedef struct {
    const float *queries; /* (members, rows, width) */
    const float *keys;    /* (members, stored, width) */
    const float *bias;    /* (members, stored) */
    count *positions;     /* (members, rows, neighbours) */
    float *distances;     /* the same */
    count members, rows, stored, width, neighbours;
} Search;

/* A group of queries, each with a heap of its best keys so far. The worst of them is on top. */
typedef struct {
    vector *queries; /* (width, VECTORS) */
    float *limits;   /* each query's worst score so far */
    float *scores;   /* (GROUP, neighbours) */
    count *positions;
} Group;

/* Put a key in the place of the worst so far. */
static void replace_top(float *scores, count *positions, count size, float score, count position) {
    count at = 0;
    for (count child = 1; child < size; child = 2 * at + 1) {
        child += child + 1 < size && scores[child + 1] > scores[child]; /* the worse of the two */
        if (!(scores[child] > score)) break;
        scores[at] = scores[child];
        positions[at] = positions[child];
        at = child;
    }
    scores[at] = score;
    positions[at] = position;
}

/* Offer the KEYS keys from `first` to the queries of vector v. */
INLINE void offer_keys(const Group *group, count neighbours, int v, const vector scores[KEYS],
                       count first) {
    uint64_t better = 0;
    UNROLLED(u, KEYS) better |= lanes_below(scores[u], ((vector *)group->limits)[v]) << u * LANES;
    for (; better; better &= better - 1) {
        const int bit = __builtin_ctzll(better);
        const int query = v * LANES + bit % LANES;
        const float score = scores[bit / LANES][bit % LANES];
        if (!(score < group->limits[query])) continue;
        float *heap = group->scores + query * neighbours;
        replace_top(heap, group->positions + query * neighbours, neighbours, score,
                    first + bit / LANES);
        group->limits[query] = heap[0];
    }
}

/* Score all of a member's keys against the group's first `vectors` of queries. */
INLINE void scan_keys(const Search *search, const Group *group, count member, const int vectors) {
    const count width = search->width;
    const float *keys = search->keys + member * search->stored * width;
    const float *bias = search->bias + member * search->stored;
    for (count first = 0; first < search->stored; first += KEYS) {
        vector sums[VECTORS][KEYS];
        UNROLLED(v, vectors)
            UNROLLED(u, KEYS) sums[v][u] = splat(bias[first + u]);
        EACH(d, width)
            UNROLLED(u, KEYS)
                UNROLLED(v, vectors) {
                    const vector key = splat(keys[(first + u) * width + d]);
                    sums[v][u] = multiply_add(-group->queries[d * VECTORS + v], key, sums[v][u]);
                }
        UNROLLED(v, vectors) {
            const vector scores[KEYS] = {sums[v][0], sums[v][1], sums[v][2], sums[v][3]};
            offer_keys(group, search->neighbours, v, scores, first);
        }
    }
}

static float distance(const float *a, const float *b, count width) {
    block squares = {0};
    count d = 0;
    for (; d + BLOCK <= width; d += BLOCK)
        UNROLLED(p, PARTS) {
            const vector gap = ((const vector *)(a + d))[p] - ((const vector *)(b + d))[p];
            squares.part[p] += gap * gap;
        }
    float sum = sum_of_block(&squares);
    for (; d < width; d++) sum += (a[d] - b[d]) * (a[d] - b[d]);
    return __builtin_sqrtf(sum);
}

static void search_member(void *request, count member) {
    const Search *search = request;
    const count width = search->width, neighbours = search->neighbours;
    const float *keys = search->keys + member * search->stored * width;
    float *scratch = allocate(GROUP * (width + 1 + neighbours) * sizeof(float));
    Group group = {(vector *)scratch, scratch + GROUP * width, scratch + GROUP * (width + 1)};
    for (count first = 0; first < search->rows; first += GROUP) {
        const count rows = smaller(GROUP, search->rows - first);
        const count row = member * search->rows + first;
        const float *queries = search->queries + row * width;
        group.positions = search->positions + row * neighbours;
        memset(scratch, 0, GROUP * width * sizeof(float));
        transpose(queries, width, scratch, GROUP, rows, width);
        EACH(q, GROUP) group.limits[q] = q < rows ? __builtin_inff() : -__builtin_inff();
        EACH(i, rows * neighbours) {
            group.scores[i] = __builtin_inff();
            group.positions[i] = 0;
        }
        if (rows <= LANES) scan_keys(search, &group, member, 1);
        else scan_keys(search, &group, member, VECTORS);
        EACH(i, rows * neighbours) {
            const float *query = queries + i / neighbours * width;
            search->distances[row * neighbours + i] =
                distance(query, keys + group.positions[i] * width, width);
        }
    }
    free(scratch);
}

EXPORT void nearest(Search *search, count threads) {
    in_parallel(search_member, search, search->members, threads);
}
