/* An OpenCL library with every function, which only compares its arguments with those that the client announced. */
#include "trial.h"

struct trial trial = {.id = -1};

static void *look_up(const char *name);

static bool fits(int index, uint64_t got) {
    const uint64_t sent = trial.arguments[index];
    if (got == sent || !trial.stand_ins) {
        return got == sent;
    }
    switch (trial.roles[index]) {
    case ERRCODE:
    case SIZE_RET:
    case COUNT_RET:
        return sent == 0;
    case CALLBACK:
        return sent != 0 && got != 0;
    case USER_DATA:
        return trial.arguments[strchr(trial.roles, CALLBACK) - trial.roles] != 0;
    default:
        return false;
    }
}

static void fill(char role, void *output) {
    if (role == ERRCODE) {
        *(cl_int *)output = trial.status;
    } else if (trial.status != CL_SUCCESS) {
        return;
    } else if (role == SIZE_RET) {
        *(size_t *)output = MARK;
    } else if (role == COUNT_RET) {
        *(cl_uint *)output = MARK;
    } else if (role == OUTPUT) {
        *(char *)output = MARK;
    }
}

static bool is_announced(int id, const uint64_t *got) {
    bool same = id == trial.id;
    for (int i = 0; same && trial.roles[i]; i++) {
        same = fits(i, got[i]);
    }
    return same;
}

/* clshim asks for the command buffers' versions, since their functions once had other parameters. */
static cl_int extension_versions(size_t room, void *value, size_t *size_ret) {
    static const cl_name_version versions[] = {
        {CL_KHR_COMMAND_BUFFER_EXTENSION_VERSION, CL_KHR_COMMAND_BUFFER_EXTENSION_NAME},
        {CL_KHR_COMMAND_BUFFER_MUTABLE_DISPATCH_EXTENSION_VERSION, CL_KHR_COMMAND_BUFFER_MUTABLE_DISPATCH_EXTENSION_NAME},
    };
    if (value && room < sizeof versions) {
        return CL_INVALID_VALUE;
    }
    if (value) {
        memcpy(value, versions, sizeof versions);
    }
    if (size_ret) {
        *size_ret = sizeof versions;
    }
    return CL_SUCCESS;
}

static cl_int one_device(cl_device_id *devices, cl_uint *count) {
    if (devices) {
        *devices = (cl_device_id)&trial;
    }
    if (count) {
        *count = 1;
    }
    return CL_SUCCESS;
}

#define POINTER(index) ((void *)(uintptr_t)got[index])

/* The client's lookups, and the questions that clshim asks for itself. */
static uint64_t unannounced(const char *name, const uint64_t *got) {
    if (trial.id == -1 && !strcmp(name, "clGetExtensionFunctionAddressForPlatform")) {
        return (uintptr_t)look_up(POINTER(1));
    }
    if (trial.id == -1 && !strcmp(name, "clGetDeviceIDs")) {
        return one_device(POINTER(3), POINTER(4));
    }
    if (trial.id == -1 && !strcmp(name, "clGetDeviceInfo") && got[1] == CL_DEVICE_EXTENSIONS_WITH_VERSION) {
        return extension_versions(got[2], POINTER(3), POINTER(4));
    }
    return strstr(name, "Address") ? 0 : (uint64_t)CL_INVALID_VALUE;
}

static uint64_t arrive(int id, const char *name, const uint64_t *got) {
    if (!is_announced(id, got)) {
        return unannounced(name, got);
    }
    trial.arrivals++;
    for (int i = 0; trial.roles[i]; i++) {
        if (got[i]) {
            fill(trial.roles[i], POINTER(i));
        }
    }
    return trial.result;
}

#define EACH(index, name) TO_BITS(got[index], name);
#define FUNCTION(id, name, FIND, RESULT, type, params, names, declarations, each, roles) \
    type name params {                                                                   \
        uint64_t got[MAX_PARAMS] = {0};                                                  \
        each return (type)(uintptr_t)arrive(id, #name, got);                             \
    }
#include "functions.inc"
#undef FUNCTION

static void *look_up(const char *wanted) {
#define FUNCTION(id, name, ...)    \
    if (!strcmp(wanted, #name)) {  \
        return (void *)name;       \
    }
#include "functions.inc"
    return NULL;
}
