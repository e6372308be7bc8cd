/* What the client and the library share. The client announces a call here, and the library counts the calls that fit.
 *
 * tests/arguments.rs writes functions.inc, with a line for each function:
 *   FUNCTION(id, name, FIND, RESULT, result type, (parameters), (their names), their declarations, EACH(...)..., roles)
 */
#include <everything.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_PARAMS = 16, MARK = 1 };

/* One letter for each parameter. */
enum role {
    NUMBER = 'n',
    ADDRESS = 'a', /* a handle, or a pointer that nobody follows */
    INPUT = 'i',
    OUTPUT = 'o',
    ERRCODE = 'e',
    SIZE_RET = 's',
    COUNT_RET = 'k',
    CALLBACK = 'c',
    USER_DATA = 'u',
};

struct trial {
    int id; /* -1 between calls */
    const char *roles;
    uint64_t arguments[MAX_PARAMS];
    cl_int status;
    uint64_t result;
    bool stand_ins; /* clshim is logging, and may wrap a callback or fill in an output that is NULL */
    int arrivals;
};

/* An argument of any type as a number, and back. This takes the machine to be little-endian. */
#define TO_BITS(bits, variable) ((bits) = 0, memcpy(&(bits), &(variable), sizeof(variable)))
#define FROM_BITS(variable, bits) memcpy(&(variable), &(bits), sizeof(variable))
