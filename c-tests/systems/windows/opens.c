/* opens LIBRARY: opens clshim, makes a call and closes it, three times. */
#include "client.h"

#include <windows.h>

int main(void) {
    int count;
    const wchar_t *name = CommandLineToArgvW(GetCommandLineW(), &count)[1];
    for (int round = 0; round < 3; round++) {
        const HMODULE library = LoadLibraryW(name);
        CHECK(library);
        __typeof__(clGetPlatformIDs) *call = (void *)GetProcAddress(library, "clGetPlatformIDs");
        cl_uint platforms;
        SetLastError(4242);
        OK(call(0, NULL, &platforms));
        CHECK_EQUAL(GetLastError(), 4242);
        CHECK(FreeLibrary(library));
        CHECK(GetModuleHandleW(name) == library);
    }
    return 0;
}
