/* Calls every function through clshim three times: with sound arguments, with junk, and with NULL and zero. */
#include "trial.h"

#include <clshim.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum manner { SOUND, JUNK, EMPTY };

static struct trial *trial;
static uint64_t memory[MAX_PARAMS][512];
static int failures;

static void never_called(void) { abort(); }

static uint64_t argument(enum manner manner, int id, int index, char role) {
    /* No two are alike, every byte counts, and none is the address of anything. */
    const uint64_t junk = 0xF1E2D3C4B5A69788u + (uint64_t)id * 0x0101010101010000u + (uint64_t)index * 0x0101u;
    if (manner == EMPTY) {
        return 0;
    }
    /* A driver writes to errcode_ret even when it refuses a call. */
    if ((manner == JUNK && role != ERRCODE) || role == ADDRESS || role == USER_DATA) {
        return junk;
    }
    return role == NUMBER ? (uint64_t)index + 1 : role == CALLBACK ? (uintptr_t)never_called : (uintptr_t)memory[index];
}

static void announce(enum manner manner, int id, const char *roles) {
    memset(memory, 0, sizeof memory);
    *trial = (struct trial){.id = id, .roles = roles, .stand_ins = getenv("CLSHIM_LOG") != NULL};
    trial->status = manner == SOUND ? CL_SUCCESS : -5000 - id;
    for (int i = 0; roles[i]; i++) {
        trial->arguments[i] = argument(manner, id, i, roles[i]);
    }
}

static void expect(bool holds, enum manner manner, const char *name, const char *complaint) {
    if (!holds) {
        printf("%s, with %s arguments: %s\n", name, (const char *[]){"sound", "junk", "empty"}[manner], complaint);
        failures++;
    }
}

static void judge(enum manner manner, const char *name, uint64_t result) {
    expect(trial->arrivals == 1, manner, name, "the arguments did not arrive intact, exactly once");
    expect(result == trial->result, manner, name, "another result came back");
    for (int i = 0; manner != EMPTY && trial->roles[i]; i++) {
        const char role = trial->roles[i];
        const bool is_filled = manner == SOUND && (role == OUTPUT || role == SIZE_RET || role == COUNT_RET);
        const uint64_t wanted = role == ERRCODE ? (cl_uint)trial->status : is_filled ? MARK : 0;
        expect(memory[i][0] == wanted, manner, name, "memory holds something that the library did not write");
    }
    trial->id = -1;
}

#define EXPORTED(name) name
#define LOOKED_UP(name) (name##_fn) clGetExtensionFunctionAddressForPlatform((cl_platform_id)trial, #name)

#define STATUS(call) (trial->result = (uint64_t)trial->status, (uint64_t)call)
#define POINTER(call) (trial->result = manner == SOUND ? (uintptr_t)0xA1B2C3D4E5F60000u + trial->id : 0, (uintptr_t)call)
#define NOTHING(call) (call, 0)

/* Going there and back cuts each argument to its parameter's width. */
#define EACH(index, name) FROM_BITS(name, trial->arguments[index]), TO_BITS(trial->arguments[index], name);
#define FUNCTION(id, name, FIND, RESULT, type, params, names, declarations, each, roles) \
    static void try_##name(enum manner manner) {                                         \
        const name##_fn function = FIND(name);                                           \
        declarations announce(manner, id, roles);                                        \
        each judge(manner, #name, RESULT(function names));                               \
    }
#include "functions.inc"
#undef FUNCTION

int main(void) {
    int tried = 0;
    trial = dlsym(dlopen(getenv("CLSHIM_LIBRARY"), RTLD_NOW), "trial");
    for (enum manner manner = SOUND; manner <= EMPTY; manner++) {
#define FUNCTION(id, name, ...) try_##name(manner), tried++;
#include "functions.inc"
    }
    printf("%d calls through clshim %s\n", tried, clshim_version());
    return failures != 0;
}
