/* The ways for a process to end, and calls made on the way out. */
#include "scenario.h"

#include <sys/resource.h>

static void last_call(void) {
    OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    OK(clFinish(open_session(0).queue));
}

static void quick_exit_call(void) { last_call(), _exit(3); }
static void aborts(void) { last_call(), abort(); }
static void faults(void) { last_call(), raise(SIGSEGV); }
static void killed(void) { last_call(), raise(SIGKILL); }
static void group_killed(void) { last_call(), kill(0, SIGKILL); }

/* Goes on until the file "stop" appears. The alarm ends it if the test has failed. */
static void calls_until_told(void) {
    alarm(180);
    const session s = open_session(0);
    for (; access("stop", F_OK); usleep(100)) OK(clFlush(s.queue));
    OK(clFinish(s.queue));
}

static session late;

static void late_calls(void) {
    if (late.queue) exercise(late);
}

static void late_thread_calls(void *unused) { (void)unused, late_calls(); }

__attribute__((destructor)) static void in_a_destructor(void) { late_calls(); }

/* The handler is registered before the first call, so it runs after any of clshim's. A flush marks the start of exit. */
static void calls_during_exit(void) {
    OK(atexit(late_calls));
    late = open_session(0);
    OK(clFlush(late.queue));
}

static void *leave_work_for_the_end(void *key) {
    OK(clFlush(late.queue));
    OK(pthread_setspecific(*(pthread_key_t *)key, key));
    return NULL;
}

/* The key is made after the first call, so its destructor runs after clshim's thread-local ones. */
static void calls_during_thread_exit(void) {
    late = open_session(0);
    pthread_key_t key;
    OK(pthread_key_create(&key, late_thread_calls));
    OK(pthread_join(start_thread(leave_work_for_the_end, &key), NULL));
    late.queue = NULL;
}

static void first_call_during_exit(void) { OK(atexit(last_call)); }

MAIN(SCENARIO(last_call), SCENARIO(quick_exit_call), SCENARIO(aborts), SCENARIO(faults), SCENARIO(killed),
     SCENARIO(group_killed), SCENARIO(calls_until_told),
     SCENARIO(calls_during_exit), SCENARIO(calls_during_thread_exit), SCENARIO(first_call_during_exit))
