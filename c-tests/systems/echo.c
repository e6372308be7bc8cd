/* Makes one call, prints each argument on a line in UTF-8, and exits with their number. */
#include "client.h"

#ifdef _WIN32
#include <windows.h>

int _dowildcard = 0;

static const char *argument(char **argv, int index) {
    static char text[1024];
    int count;
    (void)argv;
    WideCharToMultiByte(CP_UTF8, 0, CommandLineToArgvW(GetCommandLineW(), &count)[index], -1, text, sizeof text, 0, 0);
    return text;
}
#else
static const char *argument(char **argv, int index) { return argv[index]; }
#endif

int main(int argc, char **argv) {
    cl_uint count;
    OK(clGetPlatformIDs(0, NULL, &count));
    for (int i = 1; i < argc; i++) puts(argument(argv, i));
    return argc - 1;
}
