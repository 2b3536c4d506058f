// Attention over keys and values in Q8_0. Keys are taken a stretch at a time, with a running softmax.

#pragma once

#include <math.h>
#include <stdlib.h>

#include "ggml.h"
#include "panels.h"

enum {
    STRETCH = 64,        // keys
    SPAN = 4 * LANES,    // of a head's values at a time
    LARGEST_HEAD = 256,
    MOST_QUERIES = 132,  // at a time; each further lot turns the keys again
};

// The node's sources. The last is optional, and lists the cache's cells that the mask's columns stand for.
enum { QUERIES, KEYS, VALUES, MASK, CELLS = 5 };

typedef struct {
    const uint16_t *mask;
    float *result;  // the weighted sum of the values so far
    float peak, weight;  // the highest score so far, and the sum of the weights relative to it
} Query;

typedef struct {
    PanelBlock keys[STRETCH / ROWS][LARGEST_HEAD / BLOCK];
    float values[STRETCH * LARGEST_HEAD];
    Group columns[MOST_QUERIES / AT_ONCE * LARGEST_HEAD / BLOCK];
    Query queries[MOST_QUERIES];
    float scores[AT_ONCE][STRETCH];
} AttentionSpace;

static bool suits_attention(const struct ggml_tensor *node) {
    const struct ggml_tensor *queries = node->src[QUERIES], *mask = node->src[MASK];
    const struct ggml_tensor *keys = node->src[KEYS], *values = node->src[VALUES];
    for (int at = MASK + 1; at < GGML_MAX_SRC; at++) {
        if (node->src[at] && (at != CELLS || node->src[at]->type != GGML_TYPE_I32)) return false;  // such as sinks
    }
    bool has_bias_or_cap = node->op_params[1] || node->op_params[2];
    return !has_bias_or_cap && queries->type == GGML_TYPE_F32 && queries->nb[0] == sizeof(float) &&
           keys->type == GGML_TYPE_Q8_0 && keys->ne[0] <= LARGEST_HEAD && values->ne[0] <= LARGEST_HEAD &&
           values->type == GGML_TYPE_Q8_0 && values->ne[0] % SPAN == 0 &&
           values->ne[2] == keys->ne[2] && mask && mask->type == GGML_TYPE_F16 && mask->ne[2] == 1 &&
           mask->ne[0] % ROWS == 0 && node->type == GGML_TYPE_F32;
}

static char *row_of(const struct ggml_tensor *tensor, int64_t first, int64_t second, int64_t third) {
    return (char *)tensor->data + first * tensor->nb[1] + second * tensor->nb[2] + third * tensor->nb[3];
}

// For powers of at most 0, to about one part in a million. Below 2 ** -100 it is 0, since subnormal numbers are slow.
INLINE Floats exponential(Floats powers) {
    Floats twos = SIMD(max_ps)(repeated(-101), powers * 1.44269504f);
    Ints whole = SIMD(cvtps_epi32)(twos);
    Floats rest = (twos - SIMD(cvtepi32_ps)(whole)) * 0.69314718f, series = repeated(1);
    UNROLLED for (int term = 6; term > 0; term--) series = SIMD(fmadd_ps)(series, rest * (1.0f / term), repeated(1));
    return (Floats)(SIMD(add_epi32)((Ints)series, SIMD(slli_epi32)(whole, 23)) & (Ints)(twos > -100));
}

static bool sees_panel(const Query *queries, int count, int64_t key) {
    Floats highest = repeated(-INFINITY);
    for (int at = 0; at < count; at++) {
        const uint16_t *mask = queries[at].mask + key;
        highest = SIMD(max_ps)(highest, SIMD(max_ps)(from_halves(mask), from_halves(mask + LANES)));
    }
    return largest(highest) > -INFINITY;
}

// Turns scores into weights, and returns the factor by which the earlier weights shrink beside them.
static float weigh(Query *query, float *scores, int64_t first_key, int length) {
    Floats peaks = repeated(query->peak), weights = repeated(0);
    for (int key = 0; key < length; key += LANES) {
        Floats masked = SIMD(loadu_ps)(scores + key) + from_halves(query->mask + first_key + key);
        SIMD(storeu_ps)(scores + key, masked);
        peaks = SIMD(max_ps)(peaks, masked);
    }
    float peak = largest(peaks), shrinking = exponential(repeated(query->peak - peak))[0];
    for (int key = 0; key < length; key += LANES) {
        Floats weight = exponential(SIMD(loadu_ps)(scores + key) - peak);
        SIMD(storeu_ps)(scores + key, weight);
        weights += weight;
    }
    query->peak = peak;
    query->weight = query->weight * shrinking + total(weights);
    return shrinking;
}

INLINE void add_values(int count, Query *queries, const float *shrinking, float (*weights)[STRETCH], int length,
                       const float *values, int width, int start) {
    Floats sums[AT_ONCE][SPAN / LANES];
    EACH_OF(count, at) {
        UNROLLED for (int part = 0; part < SPAN / LANES; part++) {
            sums[at][part] = SIMD(loadu_ps)(queries[at].result + start + part * LANES) * shrinking[at];
        }
    }
    for (int key = 0; key < length; key++, values += width) {
        UNROLLED for (int part = 0; part < SPAN / LANES; part++) {
            Floats value = SIMD(loadu_ps)(values + start + part * LANES);
            EACH_OF(count, at) {
                sums[at][part] = SIMD(fmadd_ps)(value, repeated(weights[at][key]), sums[at][part]);
            }
        }
    }
    EACH_OF(count, at) {
        UNROLLED for (int part = 0; part < SPAN / LANES; part++) {
            SIMD(storeu_ps)(queries[at].result + start + part * LANES, sums[at][part]);
        }
    }
}

// Brings in a panel's worth of keys and their values, for the place `at` of the stretch.
static void fetch(const struct ggml_tensor *node, AttentionSpace *space, int64_t head, int64_t stream, int64_t key,
                  int at) {
    const struct ggml_tensor *keys = node->src[KEYS], *values = node->src[VALUES], *cells = node->src[CELLS];
    int blocks = keys->ne[0] / BLOCK, width = values->ne[0];
    RowBlock rows[ROWS][LARGEST_HEAD / BLOCK];
    for (int row = 0; row < ROWS; row++) {
        int64_t cell = cells ? ((int32_t *)row_of(cells, stream, 0, 0))[key + row] : key + row;
        if (cell < 0) cell = 0;  // padding, which the mask hides
        const RowBlock *from = (RowBlock *)row_of(keys, cell, head, cells ? 0 : stream);
        for (int block = 0; block < blocks; block++) rows[row][block] = from[block];
        from = (RowBlock *)row_of(values, cell, head, cells ? 0 : stream);
        for (float *to = space->values + (at + row) * width, *end = to + width; to < end; to += BLOCK, from++) {
            UNROLLED for (int part = 0; part < BLOCK; part += LANES) {
                SIMD(storeu_ps)(to + part, from_bytes(from->values + part) * _cvtsh_ss(from->scale));
            }
        }
    }
    turn_rows(space->keys[at / ROWS], (char *)rows, sizeof rows[0], blocks, (Ahead){0});
}

// The queries in `space` attend to one head's keys from `first_key` on, for up to a stretch.
static void attend(const struct ggml_tensor *node, AttentionSpace *space, int count, int64_t head, int64_t stream,
                   int64_t first_key) {
    int blocks = node->src[KEYS]->ne[0] / BLOCK, width = node->ne[0], fetched = 0;
    for (int first = 0; first < count; first += AT_ONCE) {
        Query *queries = space->queries + first;
        int some = least(AT_ONCE, count - first), length = least(STRETCH, node->src[MASK]->ne[0] - first_key);
        while (length && !sees_panel(queries, some, first_key + length - ROWS)) length -= ROWS;
        if (!length) continue;
        for (; fetched < length; fetched += ROWS) fetch(node, space, head, stream, first_key + fetched, fetched);
        for (int key = 0; key < length; key += ROWS) {
            WITH_COUNT(multiply_panel, some, space->keys[key / ROWS], space->columns + first / AT_ONCE * blocks, blocks,
                       space->scores[0] + key, STRETCH, false, (Ahead){0})
        }
        float shrinking[AT_ONCE];
        for (int at = 0; at < some; at++) shrinking[at] = weigh(queries + at, space->scores[at], first_key, length);
        for (int start = 0; start < width; start += SPAN) {
            WITH_COUNT(add_values, some, queries, shrinking, space->scores, length, space->values, width, start)
        }
    }
}

// Queries are counted by stream, head of the keys, token, and last by which of the heads that share those keys.
static void attention(struct ggml_tensor *node, int thread, int threads, void *scale_bits) {
    AttentionSpace *space = aligned_alloc(_Alignof(AttentionSpace), sizeof *space);
    GGML_ASSERT(space);
    const struct ggml_tensor *queries = node->src[QUERIES], *keys = node->src[KEYS], *mask = node->src[MASK];
    int64_t heads = keys->ne[2], sharing = queries->ne[2] / heads, of_a_head = queries->ne[1] * sharing;
    int64_t end = ggml_nrows(queries) * (thread + 1) / threads;
    float scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    for (int64_t next = ggml_nrows(queries) * thread / threads; next < end;) {
        int64_t stream = next / of_a_head / heads, head = next / of_a_head % heads, first = next % of_a_head;
        int count = least(least(end - next, of_a_head - first), MOST_QUERIES);
        for (int at = 0; at < count; at++) {
            int64_t token = (first + at) / sharing, own_head = head * sharing + (first + at) % sharing;
            const float *query = (float *)row_of(queries, token, own_head, stream);
            round_column(space->columns, at, query, keys->ne[0] / BLOCK, scale);
            space->queries[at] = (Query){.mask = (uint16_t *)row_of(mask, token, 0, stream % mask->ne[3]),
                                         .result = (float *)row_of(node, own_head, token, stream),
                                         .peak = -1e30f};
            memset(space->queries[at].result, 0, node->ne[0] * sizeof(float));
        }
        for (int64_t key = 0; key < mask->ne[0]; key += STRETCH) attend(node, space, count, head, stream, key);
        for (Query *query = space->queries; query < space->queries + count; query++) {
            float factor = query->weight > 0 ? 1 / query->weight : 0;
            for (float *part = query->result; part < query->result + node->ne[0]; part += LANES) {
                SIMD(storeu_ps)(part, SIMD(loadu_ps)(part) * factor);
            }
        }
        next += count;
    }
    free(space);
}
