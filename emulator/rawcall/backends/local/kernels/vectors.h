// All that differs between AVX-512 VNNI, AVX-VNNI and AVX2. The other files are written for any width.

#pragma once

#include <immintrin.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

// VNNI multiplies unsigned bytes with signed ones, so a row's bytes are raised for it.
#if defined __AVX512VNNI__ || defined __AVXVNNI__
enum { RAISE = 128 };
#else
enum { RAISE = 0 };
#endif

#ifdef __AVX512VNNI__

#define SIMD(name) _mm512_##name
enum { LANES = 16, AT_ONCE = 6 };  // as many columns as there are registers for their sums
typedef __m512 Floats;
typedef __m512i Ints;

// As an intrinsic, GCC surrounds this instruction with copies.
INLINE Ints add_dots(Ints sums, Ints rows, Ints column) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(rows), "v"(column));
    return sums;
}

// Sixteen bytes from each of several places, `step` apart.
INLINE Ints pieces(const char *first, size_t step) {
    Ints all = _mm512_castsi128_si512(_mm_loadu_si128((const void *)first));
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const void *)(first + step)), 1);
    all = _mm512_inserti32x4(all, _mm_loadu_si128((const void *)(first + 2 * step)), 2);
    return _mm512_inserti32x4(all, _mm_loadu_si128((const void *)(first + 3 * step)), 3);
}

INLINE Floats from_halves(const void *halves) { return _mm512_cvtph_ps(_mm256_loadu_si256(halves)); }
INLINE Floats from_bytes(const void *bytes) { return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(bytes))); }
INLINE void store_bytes(void *bytes, Ints values) { _mm_storeu_si128(bytes, _mm512_cvtsepi32_epi8(values)); }
INLINE float largest(Floats values) { return _mm512_reduce_max_ps(values); }
INLINE float total(Floats values) { return _mm512_reduce_add_ps(values); }
INLINE Ints lane_numbers(void) { return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15); }
INLINE Floats from_lanes(Floats values, Ints lanes) { return _mm512_permutexvar_ps(lanes, values); }

#else

#define SIMD(name) _mm256_##name
enum { LANES = 8, AT_ONCE = 3 };
typedef __m256 Floats;
typedef __m256i Ints;

INLINE Ints add_dots(Ints sums, Ints rows, Ints column) {
#ifdef __AVXVNNI__
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(rows), "x"(column));
#else
    // Two products of raised bytes would overflow sixteen bits, so the rows give their signs to the column.
    Ints pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(rows), _mm256_sign_epi8(column, rows));
    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    __asm__("" : "+x"(sums));  // or the compiler adds up last, and runs out of registers
#endif
    return sums;
}

INLINE Ints pieces(const char *first, size_t step) {
    return _mm256_loadu2_m128i((const void *)(first + step), (const void *)first);
}

INLINE Floats from_halves(const void *halves) { return _mm256_cvtph_ps(_mm_loadu_si128(halves)); }
INLINE Floats from_bytes(const void *bytes) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(bytes))); }

INLINE void store_bytes(void *bytes, Ints values) {
    __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256(values, 1));
    _mm_storel_epi64(bytes, _mm_packs_epi16(shorts, shorts));
}

INLINE float largest(Floats values) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

INLINE float total(Floats values) {
    __m128 half = _mm256_castps256_ps128(values) + _mm256_extractf128_ps(values, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

INLINE Ints lane_numbers(void) { return _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7); }
INLINE Floats from_lanes(Floats values, Ints lanes) { return _mm256_permutevar8x32_ps(values, lanes); }

#endif

INLINE Floats repeated(float value) { return SIMD(set1_ps)(value); }
INLINE int64_t least(int64_t one, int64_t other) { return one < other ? one : other; }

// With `count` as the loop's bound, Clang would keep the sums in memory.
#define EACH_OF(count, index) UNROLLED for (int index = 0; index < AT_ONCE; index++) if (index < count)

// Calls `function` with a count that is a constant, so that its loops unroll and its sums stay in registers.
#define WITH_COUNT(function, count, ...)                                    \
    switch (count) {                                                        \
        case 1: function(1, __VA_ARGS__); break;                            \
        case 2: function(2, __VA_ARGS__); break;                            \
        case 3: function(3, __VA_ARGS__); break;                            \
        case 4: if (AT_ONCE >= 4) function(4, __VA_ARGS__); break;          \
        case 5: if (AT_ONCE >= 5) function(5, __VA_ARGS__); break;          \
        case 6: if (AT_ONCE >= 6) function(6, __VA_ARGS__); break;          \
    }
