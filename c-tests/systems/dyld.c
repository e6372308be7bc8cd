/* dyld INTERPOSER OFFSET SIZE: does on Linux what dyld does with the interposer's section of pairs, and prints the
 * platform's name through the replacements. */
#define _GNU_SOURCE
#include "client.h"

#include <dlfcn.h>

typedef struct {
    void *replacement, *original;
} pair;

static const pair *pairs;
static size_t count;

static void *replacement_of(void *original) {
    size_t index = 0;
    while (pairs[index].original != original) CHECK(++index < count);
    return pairs[index].replacement;
}

#define REPLACED(name) ((__typeof__(name) *)replacement_of(dlsym(interposer, #name)))

int main(int argc, char **argv) {
    CHECK_EQUAL(argc, 4);
    void *interposer = dlopen(argv[1], RTLD_NOW);
    if (!interposer) return fprintf(stderr, "%s\n", dlerror()), 1;
    void *(*original_of)(void *) = dlsym(interposer, "clshim_interposed_original");
    Dl_info image;
    CHECK(dladdr(original_of, &image));
    pairs = (pair *)((char *)image.dli_fbase + strtoul(argv[2], NULL, 16));
    count = strtoul(argv[3], NULL, 16) / sizeof *pairs;
    for (size_t i = 0; i < count; i++) {
        CHECK(pairs[i].replacement != pairs[i].original);
        CHECK(original_of(pairs[i].replacement) == pairs[i].original);
        CHECK(original_of(pairs[i].original) == pairs[i].original);
    }

    cl_platform_id platform;
    char name[256];
    OK(REPLACED(clGetPlatformIDs)(1, &platform, NULL));
    OK(REPLACED(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    puts(name);
    return 0;
}
