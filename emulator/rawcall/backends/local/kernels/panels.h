// Products of Q8_0 rows with columns of floats, which are rounded to eight bits as llama.cpp rounds them.
//
// llama.cpp keeps one row in a vector, so it scales a vector of sums for every 32 values. Here a *panel* of rows is
// turned so that each lane holds a row, and one scaling serves them all. Turning costs less than fetching the rows from
// memory, so it is done on every pass, and the weights are never held twice.

#pragma once

#include <string.h>

#include "vectors.h"

enum {
    BLOCK = 32,         // values that share a scale
    QUADS = BLOCK / 4,  // one instruction takes four bytes of each lane
    ROWS = 2 * LANES,   // of a panel
};

typedef struct {
    uint16_t scale;  // a 16-bit float
    int8_t values[BLOCK];
} RowBlock;

typedef struct {
    Ints quads[QUADS][2];  // with RAISE added
    uint16_t scales[ROWS];
} PanelBlock;

typedef struct {
    int32_t quads[QUADS];
    int32_t correction;  // takes that out again
    float scale;
} ColumnBlock;

typedef ColumnBlock Group[AT_ONCE];  // the same block of the columns that are multiplied at once

// Memory that will be needed next. It is fetched in order, so many bytes with each block, while the work goes on.
typedef struct {
    const char *next;
    size_t bytes;
} Ahead;

INLINE void fetch_ahead(Ahead *ahead) {
    for (size_t at = 0; at < ahead->bytes; at += 64) _mm_prefetch(ahead->next + at, _MM_HINT_T0);
    ahead->next += ahead->bytes;
}

// `columns` holds one group after another, each with all its blocks.
static void round_column(Group *columns, int index, const float *values, int blocks, float factor) {
    for (int block = 0; block < blocks; block++, values += BLOCK) {
        ColumnBlock *column = &columns[index / AT_ONCE * blocks + block][index % AT_ONCE];
        Floats parts[BLOCK / LANES], sizes = repeated(0);
        UNROLLED for (int at = 0; at < BLOCK / LANES; at++) {
            parts[at] = SIMD(loadu_ps)(values + at * LANES);
            sizes = SIMD(max_ps)(sizes, SIMD(max_ps)(parts[at], -parts[at]));
        }
        float size = largest(sizes), stretch = size > 1e-30f ? 127 / size : 0;
        Floats sums = repeated(0);
        UNROLLED for (int at = 0; at < BLOCK / LANES; at++) {
            Ints rounded = SIMD(cvtps_epi32)(parts[at] * stretch);
            store_bytes((char *)column->quads + at * LANES, rounded);
            sums += SIMD(cvtepi32_ps)(rounded);
        }
        column->correction = -RAISE * (int32_t)total(sums);
        column->scale = size * (factor / 127);
    }
}

static void turn_rows(PanelBlock *panel, const char *rows, size_t step, int blocks, Ahead ahead) {
    const Ints top_bits = SIMD(set1_epi8)(-RAISE);
    for (int block = 0; block < blocks; block++, panel++) {
        fetch_ahead(&ahead);
        for (int side = 0; side < 2; side++) {
            Ints in[2][4];
            const char *row = rows + side * LANES * step + block * sizeof(RowBlock);
            UNROLLED for (int at = 0; at < 4; at++, row += step) {
                __asm__("" : "+r"(row));  // or the compiler keeps an address for each row, and runs out of registers
                in[0][at] = pieces(row + offsetof(RowBlock, values), 4 * step) ^ top_bits;
                in[1][at] = pieces(row + offsetof(RowBlock, values) + BLOCK / 2, 4 * step) ^ top_bits;
                UNROLLED for (int lane = 0; lane < LANES; lane += 4) {
                    memcpy(&panel->scales[side * LANES + lane + at], row + lane * step, sizeof(uint16_t));
                }
            }
            UNROLLED for (int half = 0; half < 2; half++) {
                Ints *four = in[half];
                Ints low[] = {SIMD(unpacklo_epi32)(four[0], four[1]), SIMD(unpacklo_epi32)(four[2], four[3])};
                Ints high[] = {SIMD(unpackhi_epi32)(four[0], four[1]), SIMD(unpackhi_epi32)(four[2], four[3])};
                panel->quads[4 * half][side] = SIMD(unpacklo_epi64)(low[0], low[1]);
                panel->quads[4 * half + 1][side] = SIMD(unpackhi_epi64)(low[0], low[1]);
                panel->quads[4 * half + 2][side] = SIMD(unpacklo_epi64)(high[0], high[1]);
                panel->quads[4 * half + 3][side] = SIMD(unpackhi_epi64)(high[0], high[1]);
            }
        }
    }
}

// Writes each column's products with the panel's rows, or adds them to those that are there.
INLINE void multiply_panel(int count, const PanelBlock *panel, const Group *group, int blocks, float *products,
                           size_t step, int adds, Ahead ahead) {
    Floats totals[AT_ONCE][2];
    EACH_OF(count, column) {
        UNROLLED for (int side = 0; side < 2; side++) {
            totals[column][side] = adds ? SIMD(loadu_ps)(products + column * step + side * LANES) : repeated(0);
        }
    }
    for (int block = 0; block < blocks; block++, panel++) {
        fetch_ahead(&ahead);
        Ints sums[AT_ONCE][2];
        EACH_OF(count, column) {
            sums[column][0] = sums[column][1] = SIMD(set1_epi32)(RAISE ? group[block][column].correction : 0);
        }
        UNROLLED for (int quad = 0; quad < QUADS; quad++) {
            EACH_OF(count, column) {
                Ints values = SIMD(set1_epi32)(group[block][column].quads[quad]);
                sums[column][0] = add_dots(sums[column][0], panel->quads[quad][0], values);
                sums[column][1] = add_dots(sums[column][1], panel->quads[quad][1], values);
            }
        }
        UNROLLED for (int side = 0; side < 2; side++) {
            Floats row_scales = from_halves(panel->scales + side * LANES);
            EACH_OF(count, column) {
                Floats scales = row_scales * group[block][column].scale;
                Floats sum = SIMD(cvtepi32_ps)(sums[column][side]);
                totals[column][side] = SIMD(fmadd_ps)(sum, scales, totals[column][side]);
            }
        }
    }
    EACH_OF(count, column) {
        UNROLLED for (int side = 0; side < 2; side++) {
            SIMD(storeu_ps)(products + column * step + side * LANES, totals[column][side]);
        }
    }
}
