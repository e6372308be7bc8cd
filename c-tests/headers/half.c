/* Prints a digest of cl_half.h's answers, to be compared between two sets of headers. */
#include <CL/cl_half.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static uint64_t digest;

static void note(uint64_t value) { digest = (digest ^ value) * 0x100000001B3u + 1; }

static void report(const char *what, int mode) {
    printf("%s %d %016" PRIx64 "\n", what, mode, digest);
    digest = 0;
}

int main(void) {
    for (uint32_t half = 0; half <= 0xFFFF; half++) {
        float value = cl_half_to_float((cl_half)half);
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        note(bits);
    }
    report("to_float", 0);

    /* Every sign, exponent and leading fraction, then the tails that decide a rounding: none, least and most. */
    for (int mode = CL_HALF_RTE; mode <= CL_HALF_RTN; mode++) {
        for (uint32_t head = 0; head < 1u << 20; head++) {
            const uint32_t tails[] = {0, 1, 0xFFF};
            for (int i = 0; i < 3; i++) {
                uint32_t bits = head << 12 | tails[i];
                float value;
                memcpy(&value, &bits, sizeof value);
                note(cl_half_from_float(value, (cl_half_rounding_mode)mode));
            }
        }
        report("from_float", mode);
        for (uint64_t head = 0; head < 1u << 23; head += 3) {
            uint64_t bits = head << 41 | (head >> 4 & 1);
            double value;
            memcpy(&value, &bits, sizeof value);
            note(cl_half_from_double(value, (cl_half_rounding_mode)mode));
        }
        report("from_double", mode);
    }
    return 0;
}
