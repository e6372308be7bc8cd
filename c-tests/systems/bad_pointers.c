/* clshim shows a text only if the system says that it can be read. The driver refuses these calls before it looks. */
#include "expect.h"

#ifdef _WIN32
#include <windows.h>
static char *closed_page(void) { return VirtualAlloc(NULL, 1, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS); }
#else
#include <sys/mman.h>
static char *closed_page(void) { return mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0); }
#endif

int main(void) {
    const char *const nowhere[] = {(char *)16, closed_page()};
    for (size_t i = 0; i < COUNT(nowhere); i++) {
        CHECK(!clCreateKernel(NULL, nowhere[i], NULL));
        NEXT_LINE("clCreateKernel(~0x%llx~) = ~CL_INVALID_PROGRAM~", ADDRESS(nowhere[i]));
    }
    CHECK(!clCreateKernel(NULL, strdup("on the heap"), NULL));
    NEXT_LINE("clCreateKernel(~\"on the heap\") = ~CL_INVALID_PROGRAM~");
    return 0;
}
