/* Conversions between cl_half (IEEE 754 binary16) and the host's floats. They work on bits alone, so the processor's
 * rounding mode plays no part. */
#ifndef OPENCL_CL_HALF_H
#define OPENCL_CL_HALF_H

#include <string.h>
#include <CL/cl_platform.h>

@C@

typedef enum {
    CL_HALF_RTE, /* to the nearest, ties to even */
    CL_HALF_RTZ, /* towards zero */
    CL_HALF_RTP, /* towards positive infinity */
    CL_HALF_RTN  /* towards negative infinity */
} cl_half_rounding_mode;

/* Rounds a wider IEEE 754 number, given as its bits and the widths of its fields. */
static inline cl_half __cl_half_from_bits(uint64_t bits, int exponent_bits, int fraction_bits,
                                          cl_half_rounding_mode mode) {
    const int all_ones = (1 << exponent_bits) - 1;
    const int biased = (int)(bits >> fraction_bits) & all_ones;
    const int exponent = biased - all_ones / 2;
    const uint64_t one = (uint64_t)1 << fraction_bits;
    const uint64_t fraction = bits & (one - 1);
    const uint64_t sign = (bits >> (exponent_bits + fraction_bits)) << 15;
    const int outwards = mode == (sign ? CL_HALF_RTN : CL_HALF_RTP);
    const uint64_t significand = biased ? one | fraction : fraction;
    int dropped = fraction_bits - 10;
    uint64_t magnitude = 0, rest, tie;

    if (biased == all_ones) { /* Infinity, or a NaN, which becomes quiet. */
        return (cl_half)(sign | 0x7C00 | (fraction ? 0x200 | fraction >> dropped : 0));
    }
    if (exponent > 15) {
        return (cl_half)(sign | (mode == CL_HALF_RTE || outwards ? 0x7C00 : 0x7BFF));
    }
    if (exponent >= -14) { /* The significand's leading one adds the last step to the exponent. */
        magnitude = (uint64_t)(exponent + 14) << 10;
    } else { /* Subnormal. Past twelve more bits, all that matters is whether anything is left. */
        dropped += exponent < -26 ? 12 : -14 - exponent;
    }
    magnitude += significand >> dropped;
    tie = (uint64_t)1 << (dropped - 1);
    rest = significand & (2 * tie - 1);
    if (mode == CL_HALF_RTE ? rest + (magnitude & 1) > tie : outwards && rest) {
        magnitude++;
    }
    return (cl_half)(sign | magnitude);
}

static inline cl_half cl_half_from_float(cl_float value, cl_half_rounding_mode mode) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return __cl_half_from_bits(bits, 8, 23, mode);
}

static inline cl_half cl_half_from_double(cl_double value, cl_half_rounding_mode mode) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return __cl_half_from_bits(bits, 11, 52, mode);
}

static inline cl_float cl_half_to_float(cl_half half) {
    const uint32_t biased = (uint32_t)half >> 10 & 0x1F, fraction = (uint32_t)half & 0x3FF;
    uint32_t bits;
    cl_float value;

    if (biased == 0x1F) {
        bits = 0x7F800000 | (fraction ? 0x400000 | fraction << 13 : 0);
    } else if (biased) {
        bits = (biased + 127 - 15) << 23 | fraction << 13;
    } else { /* A count of 2^-24, which a float holds exactly. */
        value = (cl_float)fraction / 16777216.0f;
        memcpy(&bits, &value, sizeof bits);
    }
    bits |= ((uint32_t)half & 0x8000) << 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}
@END_C@

#endif
