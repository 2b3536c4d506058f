// A matrix of Q8_0 weights times a batch of tokens.

#pragma once

#include <stdlib.h>

#include "ggml.h"
#include "panels.h"

enum {
    SLICE = 12,          // blocks of a panel at a time, so that it stays in the nearest cache
    MOST_GROUPS = 1400,  // of rounded blocks, so that they stay in the next one
    TURNING = 2,         // takes about as long as multiplying so many groups
};

typedef struct {
    PanelBlock panel[SLICE];
    Group columns[MOST_GROUPS];
} ProductSpace;

static bool suits_product(const struct ggml_tensor *node) {
    const struct ggml_tensor *weights = node->src[0], *tokens = node->src[1];
    bool is_repacked = weights->extra != NULL;  // by llama.cpp, for a kernel of its own
    return weights->type == GGML_TYPE_Q8_0 && !is_repacked && ggml_is_matrix(weights) && ggml_is_contiguous(weights) &&
           weights->ne[1] % ROWS == 0 && weights->ne[0] <= MOST_GROUPS * BLOCK &&
           tokens->type == GGML_TYPE_F32 && ggml_is_contiguous(tokens) &&
           node->type == GGML_TYPE_F32 && ggml_is_contiguous(node);
}

// One panel's rows times the `count` columns in `space`. The next panel's rows are fetched meanwhile.
static void multiply_rows(ProductSpace *space, const char *rows, int blocks, int count, float *products,
                          size_t height) {
    size_t step = blocks * sizeof(RowBlock), groups = (count + AT_ONCE - 1) / AT_ONCE;
    Ahead ahead = {rows + ROWS * step, ROWS * sizeof(RowBlock) / (groups + TURNING) + 1};
    for (int first = 0; first < blocks; first += SLICE) {
        int length = least(SLICE, blocks - first);
        Ahead while_turning = {ahead.next, ahead.bytes * TURNING};
        turn_rows(space->panel, rows + first * sizeof(RowBlock), step, length, while_turning);
        ahead.next += length * while_turning.bytes;
        for (int column = 0; column < count; column += AT_ONCE) {
            const Group *group = space->columns + column / AT_ONCE * blocks + first;
            WITH_COUNT(multiply_panel, least(AT_ONCE, count - column), space->panel, group, length,
                       products + column * height, height, first > 0, ahead)
            ahead.next += length * ahead.bytes;
        }
    }
}

// Each sum is made in one order, so a token's result depends neither on its batch nor on the number of threads.
static void product(struct ggml_tensor *node, int thread, int threads, void *unused) {
    ProductSpace *space = aligned_alloc(_Alignof(ProductSpace), sizeof *space);
    GGML_ASSERT(space);
    const struct ggml_tensor *weights = node->src[0], *tokens = node->src[1];
    int64_t height = node->ne[0], panels = height / ROWS, width = weights->ne[0], blocks = width / BLOCK;
    int64_t columns = ggml_nrows(node), fitting = MOST_GROUPS / blocks * AT_ONCE;
    int64_t lots = (columns + fitting - 1) / fitting, end = lots * panels * (thread + 1) / threads;
    for (int64_t next = lots * panels * thread / threads; next < end;) {
        int64_t lot = next / panels, first = columns * lot / lots, count = columns * (lot + 1) / lots - first;
        for (int at = 0; at < count; at++) {
            round_column(space->columns, at, (float *)tokens->data + (first + at) * width, blocks, 1);
        }
        for (; next < end && next / panels == lot; next++) {
            int64_t row = next % panels * ROWS;
            float *products = (float *)node->data + first * height + row;
            multiply_rows(space, (char *)weights->data + row * weights->nb[1], blocks, count, products, height);
        }
    }
    free(space);
}
