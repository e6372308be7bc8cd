/* What the MOCK_* variables ask for, and all that depends on the operating system. */
#include "mock.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#ifdef _WIN32
#define CONTEXT PROCESSOR_CONTEXT /* the name is one of our kinds too */
#include <windows.h>
#undef CONTEXT
#else
#include <pthread.h>
#include <time.h>
#endif

long long mock_setting(const char *name) {
    const char *value = getenv(name);
    return value ? atoll(value) : 0;
}

static int setting_names(const char *name, const char *function) {
    const char *value = getenv(name);
    return value && !strcmp(value, function);
}

void mock_enter(const char *function) {
    const int callers_errno = errno;
    const char *calls = getenv("MOCK_CALLS");
    FILE *file = calls ? fopen(calls, "ab") : NULL;
    if (file) {
        fprintf(file, "%s\n", function);
        fclose(file);
    }
    if (setting_names("MOCK_CRASH_IN", function)) raise(SIGSEGV);
    if (setting_names("MOCK_BLOCK_IN", function)) {
        puts("blocked");
        fflush(stdout);
        for (;;) mock_pause();
    }
    const long long duration = mock_setting("MOCK_CALL_NS");
    for (const cl_ulong end = duration ? mock_host_time() + duration : 0; end && mock_host_time() < end;) mock_pause();
    const int wanted = (int)mock_setting("MOCK_ERRNO");
    errno = wanted ? wanted : callers_errno;
}

typedef struct {
    void (*run)(callback *);
    callback *argument;
} job;

#ifdef _WIN32
static DWORD WINAPI do_job(void *work) {
    ((job *)work)->run(((job *)work)->argument);
    return 0;
}

static void on_another_thread(job *work) {
    const HANDLE thread = CreateThread(NULL, 0, do_job, work, 0, NULL);
    if (!thread) abort();
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void mock_pause(void) { Sleep(1); }

cl_ulong mock_host_time(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (cl_ulong)(ticks.QuadPart * 1e9L / frequency.QuadPart);
}
#else
static void *do_job(void *work) {
    ((job *)work)->run(((job *)work)->argument);
    return NULL;
}

static void on_another_thread(job *work) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, do_job, work)) abort();
    pthread_join(thread, NULL);
}

void mock_pause(void) { nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL); }

cl_ulong mock_host_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (cl_ulong)now.tv_sec * 1000000000 + now.tv_nsec;
}
#endif

void mock_call_back(void (*run)(callback *), callback *argument) {
    if (mock_setting("MOCK_CALLBACK_THREAD"))
        on_another_thread(&(job){run, argument});
    else
        run(argument);
}

cl_ulong mock_device_time(cl_ulong host_time) {
    const long long drift = (long long)(host_time * 1e-6 * mock_setting("MOCK_CLOCK_DRIFT"));
    return host_time + mock_setting("MOCK_CLOCK_OFFSET") + drift;
}
