/* The least that can stand in for the system's loader, in the quick tests. It opens the one driver that the tests name
 * in OCL_ICD_VENDORS, which must export its functions as the mock does, and the layers in OPENCL_LAYERS.
 *
 * EXPORTS lists the functions as EXPORT(name, slot in the dispatch table). SLOTS is the length of that table. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every parameter of every function is an integer or a pointer, so one signature forwards them all. */
#define EACH(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l, type m, type n
typedef uintptr_t function(EACH(uintptr_t));

static void *driver_table[SLOTS];
static void **table = driver_table;
static pthread_once_t started = PTHREAD_ONCE_INIT;

static void *or_abort(void *result, const char *name) {
    if (result) return result;
    fprintf(stderr, "the minimal loader cannot find %s\n", name);
    abort();
}

static void *open_driver(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s0.icd", (char *)or_abort(getenv("OCL_ICD_VENDORS"), "OCL_ICD_VENDORS"));
    FILE *file = or_abort(fopen(path, "r"), "a driver; the quick tests have only the mock");
    or_abort(fgets(path, sizeof path, file), "a driver's name");
    fclose(file);
    path[strcspn(path, "\n")] = 0;
    return or_abort(dlopen(path, RTLD_NOW), path);
}

static void add_layer(const char *path) {
    int (*init)(uint32_t, void **, uint32_t *, void ***) = dlsym(or_abort(dlopen(path, RTLD_NOW), path), "clInitLayer");
    uint32_t length;
    if (!init || init(SLOTS, table, &length, &table) || length != SLOTS) or_abort(NULL, "a layer with a full table");
}

static void start(void) {
    void *driver = open_driver();
#define EXPORT(name, slot) driver_table[slot] = dlsym(driver, #name);
    EXPORTS
#undef EXPORT
    char *layers = strdup(getenv("OPENCL_LAYERS") ? getenv("OPENCL_LAYERS") : ""), *rest = layers;
    for (char *path; (path = strtok_r(rest, ":", &rest));) add_layer(path);
    free(layers);
}

#define EXPORT(name, slot)                                         \
    uintptr_t name(EACH(uintptr_t)) {                              \
        pthread_once(&started, start);                             \
        return ((function *)or_abort(table[slot], #name))(EACH()); \
    }
EXPORTS
