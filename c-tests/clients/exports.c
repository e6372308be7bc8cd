/* Makes a wrong call from a function that is not exported, and that lies just after one that is. */
#include <CL/cl.h>

static int private(void);

int exported(void) {
    return private();
}

static int private(void) {
    return clFinish(NULL);
}

int main(void) {
    return exported() == CL_SUCCESS;
}
