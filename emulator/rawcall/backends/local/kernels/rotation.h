// The Hadamard transform, with which llama.cpp evens out keys and values before it rounds them.

#pragma once

#include <math.h>

#include "ggml.h"
#include "vectors.h"

static bool suits_rotation(const struct ggml_tensor *node) {
    const struct ggml_tensor *rows = node->src[1];
    return node->op_params[1] == GGML_HINT_SRC0_IS_HADAMARD && node->ne[0] >= LANES && rows->type == GGML_TYPE_F32 &&
           ggml_is_contiguous(rows) && node->type == GGML_TYPE_F32 && ggml_is_contiguous(node);
}

// Pairs of values at each distance that is a power of two become their sum and their difference.
static void rotation(struct ggml_tensor *node, int thread, int threads, void *unused) {
    int64_t width = node->ne[0], rows = ggml_nrows(node), end = rows * (thread + 1) / threads;
    float scale = 1 / sqrtf(width);
    for (int64_t row = rows * thread / threads; row < end; row++) {
        const float *from = (float *)node->src[1]->data + row * width;
        float *to = (float *)node->data + row * width;
        for (int at = 0; at < width; at += LANES) {
            Floats values = SIMD(loadu_ps)(from + at) * scale;
            UNROLLED for (int distance = 1; distance < LANES; distance *= 2) {
                Ints bit = SIMD(set1_epi32)(distance);
                Floats signs = 1 - SIMD(cvtepi32_ps)(lane_numbers() & bit) * (2.0f / distance);
                values = SIMD(fmadd_ps)(values, signs, from_lanes(values, lane_numbers() ^ bit));
            }
            SIMD(storeu_ps)(to + at, values);
        }
        for (int distance = LANES; distance < width; distance *= 2) {
            for (int at = 0; at < width; at += LANES) {
                if (at & distance) continue;
                Floats first = SIMD(loadu_ps)(to + at), second = SIMD(loadu_ps)(to + at + distance);
                SIMD(storeu_ps)(to + at, first + second);
                SIMD(storeu_ps)(to + at + distance, first - second);
            }
        }
    }
}
