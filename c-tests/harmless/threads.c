/* Threads and forks. */
#include "scenario.h"

#include <limits.h>

enum { THREADS = 4, ROUNDS = 200, FORKS = 40 };

static session shared;
static atomic_int stop;

static void *open_and_exercise(void *unused) {
    exercise(open_session(0));
    return unused;
}

/* Even the first call, which starts clshim, is made on a stack of STACK_SIZE bytes, or the least that the system gives. */
static void small_stack(void) {
    pthread_attr_t small;
    pthread_t thread;
    OK(pthread_attr_init(&small));
    const long size = atol(getenv("STACK_SIZE"));
    OK(pthread_attr_setstacksize(&small, size > PTHREAD_STACK_MIN ? size : PTHREAD_STACK_MIN));
    OK(pthread_create(&thread, &small, open_and_exercise, NULL));
    OK(pthread_join(thread, NULL));
}

static void run_on_all_threads(void *(*run)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) threads[i] = start_thread(run, argument);
    for (int i = 0; i < THREADS; i++) OK(pthread_join(threads[i], NULL));
}

static void *first_call(void *barrier) {
    pthread_barrier_wait(barrier);
    return open_and_exercise(NULL);
}

static void racing_first_calls(void) {
    pthread_barrier_t barrier;
    OK(pthread_barrier_init(&barrier, NULL, THREADS));
    run_on_all_threads(first_call, &barrier);
}

static void *churn(void *unused) {
    for (int round = 0; round < ROUNDS; round++) OK(clReleaseMemObject(create_buffer(shared, 0, 4, NULL)));
    return unused;
}

/* Two processes of four threads each; in each, the buffers keep taking over each other's addresses. */
static void crowd(void) {
    const pid_t child = fork();
    shared = open_session(0);
    run_on_all_threads(churn, NULL);
    if (child) await_child(child);
}

static void *wait_for(void *event) {
    OK(clWaitForEvents(1, (cl_event[]){event}));
    return NULL;
}

static int log_has(const char *text) {
    static char contents[1 << 14];
    FILE *file = fopen(getenv("CLSHIM_LOG"), "r");
    CHECK(file);
    contents[fread(contents, 1, sizeof contents - 1, file)] = '\0';
    fclose(file);
    return strstr(contents, text) != NULL;
}

/* Needs a line on entry, to know that the other thread is inside its call. */
static void call_while_another_blocks(void) {
    const session s = open_session(0);
    const cl_event event = clCreateUserEvent(s.context, NULL);
    const pthread_t waiter = start_thread(wait_for, event);
    while (!log_has("clWaitForEvents")) usleep(1000);
    exercise(s);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    OK(pthread_join(waiter, NULL));
}

static void first_call_in_child(void) {
    const pid_t child = fork();
    if (child) return await_child(child);
    OK(clFinish(open_session(0).queue));
}

static void *exercise_until_stopped(void *unused) {
    while (!stop) exercise(shared);
    return unused;
}

/* Only the children call clFinish, once each. */
static void fork_while_tracing(void) {
    shared = open_session(0);
    const pthread_t busy[] = {start_thread(exercise_until_stopped, NULL), start_thread(exercise_until_stopped, NULL)};
    pid_t children[FORKS];
    for (int i = 0; i < FORKS; i++) {
        children[i] = fork();
        if (children[i]) continue;
        exercise(shared);
        OK(clFinish(shared.queue));
        exit(EXIT_SUCCESS);
    }
    stop = 1;
    for (size_t i = 0; i < COUNT(busy); i++) OK(pthread_join(busy[i], NULL));
    for (int i = 0; i < FORKS; i++) await_child(children[i]);
}

static void exit_while_tracing(void) {
    shared = open_session(0);
    for (int i = 0; i < THREADS; i++) start_thread(exercise_until_stopped, NULL);
    for (int round = 0; round < ROUNDS; round++) OK(clFinish(shared.queue));
}

static void *flush_until_cancelled(void *unused) {
    for (;; pthread_testcancel()) OK(clFlush(shared.queue));
    return unused;
}

/* Writing the log must not become a point where a thread can be cancelled: it would unwind through clshim. */
static void cancelled_threads(void) {
    shared = open_session(0);
    for (int i = 0; i < THREADS; i++) {
        const pthread_t thread = start_thread(flush_until_cancelled, NULL);
        OK(pthread_cancel(thread));
        OK(pthread_join(thread, NULL));
    }
    OK(clFinish(shared.queue));
}

MAIN(SCENARIO(small_stack), SCENARIO(racing_first_calls), SCENARIO(crowd), SCENARIO(call_while_another_blocks),
     SCENARIO(first_call_in_child), SCENARIO(fork_while_tracing), SCENARIO(exit_while_tracing),
     SCENARIO(cancelled_threads))
