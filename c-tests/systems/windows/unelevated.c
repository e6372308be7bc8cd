/* unelevated PROGRAM...: runs a program without an administrator's rights, which Wine and CI hosts give to all.
 * A status that a Unix parent would cut short is printed instead. */
#include <stdio.h>
#include <windows.h>

static HANDLE limited_token(void) {
    HANDLE own, limited = NULL;
    TOKEN_ELEVATION_TYPE type;
    DWORD size;
    OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own);
    GetTokenInformation(own, TokenElevationType, &type, sizeof type, &size);
    const BOOL is_wine = GetProcAddress(GetModuleHandleA("ntdll"), "wine_get_version") != NULL;
    if (type == TokenElevationTypeLimited) return own;
    if (is_wine)
        GetTokenInformation(own, TokenLinkedToken, &limited, sizeof limited, &size);
    else
        CreateRestrictedToken(own, LUA_TOKEN, 0, NULL, 0, NULL, 0, NULL, &limited);
    return limited;
}

int wmain(void) {
    wchar_t *line = GetCommandLineW();
    line = wcschr(line + 1, *line == L'"' ? L'"' : L' ') + 1;
    line += wcsspn(line, L" ");

    STARTUPINFOW start = {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES};
    start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION child;
    const HANDLE token = limited_token();
    if (!token || !CreateProcessAsUserW(token, NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child))
        return fprintf(stderr, "unelevated: error %lu\n", GetLastError()), 255;

    DWORD status;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    if (status > 255) return fprintf(stderr, "unelevated: status 0x%lx\n", status), 255;
    return (int)status;
}
