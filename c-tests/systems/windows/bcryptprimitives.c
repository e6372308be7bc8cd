/* Rust's standard library needs this function, which Wine 8 lacks. */
#include <windows.h>

BOOLEAN WINAPI SystemFunction036(void *bytes, ULONG count);

BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) { return SystemFunction036(bytes, (ULONG)count); }
