/* A whole OpenCL library that is no ICD: its platform is not an address, and has the name NAME. */
#include <stdint.h>
#include <string.h>

int32_t clGetPlatformIDs(uint32_t room, intptr_t *out, uint32_t *count) {
    if (out && room) *out = 1;
    if (count) *count = 1;
    return 0;
}

int32_t clGetPlatformInfo(intptr_t platform, uint32_t what, size_t room, char *out, size_t *size) {
    if (platform != 1 || what != 0x0902 || (out && room < sizeof NAME)) return -30;
    if (out) memcpy(out, NAME, sizeof NAME);
    if (size) *size = sizeof NAME;
    return 0;
}
