/* A layer that says on standard output when it starts and ends, and when clFlush passes through it.
 * Built with OLD it has only clInitLayer, with NEW only clInitLayerWithProperties, or else both.
 *
 *   name=N       what it calls itself
 *   version=V    the version of the layer interface that it reports
 *   short        its table ends before clFlush, and what follows aborts
 *   fails        refuses to start
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>

#include "traits.h"

enum { SLOTS = 150, GET_PLATFORM_IDS = 0, FLUSH = 46, INVALID_VALUE = -30 };

static void *const *below;
static void *table[SLOTS];

static int32_t flush(void *queue) {
    printf("%s: clFlush\n", trait("name", ""));
    return ((int32_t (*)(void *))below[FLUSH])(queue);
}

static unsigned count_platforms(void) {
    uint32_t count = 0;
    ((int32_t (*)(uint32_t, void *, uint32_t *))below[GET_PLATFORM_IDS])(0, NULL, &count);
    return count;
}

static int32_t start(const char *style, uint32_t offered, void *const *target, uint32_t *length, void ***own) {
    if (is("fails") || offered < SLOTS) return INVALID_VALUE;
    below = target;
    printf("%s: %s start over %u platforms\n", trait("name", ""), style, count_platforms());
    table[FLUSH] = is("short") ? (void *)abort : (void *)flush;
    *length = is("short") ? FLUSH : SLOTS;
    *own = table;
    return 0;
}

int32_t clGetLayerInfo(uint32_t what, size_t room, uint32_t *out, size_t *size) {
    read_traits();
    if (what != 0x4240 || room < sizeof *out) return INVALID_VALUE;
    if (size) *size = sizeof *out;
    *out = (uint32_t)atoi(trait("version", "100"));
    return 0;
}

#ifndef NEW
int32_t clInitLayer(uint32_t offered, void *const *target, uint32_t *length, void ***own) {
    return start("old", offered, target, length, own);
}
#endif

#ifndef OLD
int32_t clInitLayerWithProperties(uint32_t offered, void *const *target, uint32_t *length, void ***own, void *list) {
    return list ? INVALID_VALUE : start("new", offered, target, length, own);
}

int32_t clDeinitLayer(void) {
    printf("%s: end over %u platforms\n", trait("name", ""), count_platforms());
    return 0;
}
#endif
