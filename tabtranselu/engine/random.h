/* Counter-based random numbers: each is a hash of a key and of its element's index.

   So a draw does not depend on the lane or the thread that makes it, and the backward pass can make
   it again. */
#pragma once
#include "functions.h"

/* The key of one part of a larger thing: a member of a fit, or a step of a member. It is
 * SplitMix64. */
INLINE uint64_t subkey(uint64_t key, uint64_t part) {
    key += (part + 1) * 0x9e3779b97f4a7c15u;
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9u;
    key = (key ^ key >> 27) * 0x94d049bb133111ebu;
    return key ^ key >> 31;
}

/* A hash for each of the elements from `first` on, with MurmurHash3's multipliers.
   Its high bits are the best mixed, so callers use those. */
INLINE words random_bits(uint64_t key, count first) {
    words hash = lane_numbers() + (uint32_t)(key + first);
    hash = (hash ^ hash >> 16) * 0x85ebca6bu;
    return (hash ^ hash >> 13 ^ (uint32_t)(key >> 32)) * 0xc2b2ae35u;
}

/* Uniform, above 0 and up to 1. */
INLINE vector random_uniform(uint64_t key, count first) {
    const integers steps = (integers)(random_bits(key, first) >> 8) + 1;
    return __builtin_convertvector(steps, vector) * 0x1p-24f;
}

/* Standard normal, by Box and Muller's transform. */
INLINE vector random_normal(uint64_t key, count first) {
    const vector radius = square_root(-2 * logarithm(random_uniform(subkey(key, 0), first)));
    return radius * sine_of_turns(random_uniform(subkey(key, 1), first));
}

typedef struct {
    uint64_t key;
    int32_t dropped; /* of every 2^16 elements */
    float gain;      /* of the others */
} Dropout;

INLINE Dropout dropout_of(uint64_t key, count dropped) {
    return (Dropout){key, dropped, 65536.0f / (65536 - dropped)};
}

/* x holds the elements from `first` on. */
INLINE vector after_dropout(Dropout dropout, vector x, count first) {
    const integers draws = (integers)(random_bits(dropout.key, first) >> 16);
    const integers is_dropped = draws < dropout.dropped;
    return (vector)(~is_dropped & (integers)(x * dropout.gain));
}
