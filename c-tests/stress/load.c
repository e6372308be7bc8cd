/* Works under stress. Its arguments are NAME=NUMBER:
 *
 *   threads, calls   so many threads make about so many calls each
 *   seconds          the first of them stops after so long
 *   forks            meanwhile the first thread forks so often, and each child makes calls too
 *   size             the limit on a file's size, in bytes
 *   spare            takes all descriptors but so many; with steal=1 it first closes those that are open
 *   after            those two strike after so many launches; with 0, before the first call
 *   live, backlog    first makes so many objects, and queues so many commands that cannot start
 *
 * The file "tallies" says how far each thread has come. At the end it prints figures, as NAME=NUMBER. */
#include "work.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TALLIES = 2048, DESCRIPTORS = 128, NONE = -1 };

static char **words;
static tally *tallies;
static pthread_barrier_t together;
static atomic_int is_forking;

static atomic_long stack_searches;
static int (*search_stack)(pthread_t, pthread_attr_t *);

/* The C library's can take a millisecond, so clshim may call it only once for a thread. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    stack_searches++;
    return search_stack(thread, attributes);
}

static long option(const char *name, long otherwise) {
    const size_t length = strlen(name);
    for (char **word = words; *word; word++)
        if (!strncmp(*word, name, length) && (*word)[length] == '=') return atol(*word + length + 1);
    return otherwise;
}

static void take_tally(long index) {
    CHECK(index < TALLIES);
    mine = &tallies[index];
    mine->thread = (uint64_t)syscall(SYS_gettid);
}

static void strike(void) {
    const long size = option("size", NONE), spare = option("spare", NONE);
    if (size != NONE) OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, size}));
    if (spare == NONE) return;
    for (int file = 3; option("steal", 0) && file < DESCRIPTORS; file++) close(file);
    int taken[DESCRIPTORS], count = 0;
    while ((taken[count] = open("own", O_RDWR | O_CREAT, 0600)) >= 0) count++;
    CHECK_EQUAL(errno, EMFILE);
    for (long i = 0; i < spare; i++) close(taken[--count]);
}

/* A forked child has none of a real driver's threads, and may only ask questions. */
static void fork_one(worker w, long index) {
    const pid_t child = fork();
    if (!child) {
        take_tally(index);
        CALL(clGetPlatformInfo(s.platform, CL_PLATFORM_NAME, 0, NULL, &(size_t){0}));
        for (int i = 0; is_mock && i < 3; i++) one_round(w);
        is_mock && index % 2 ? exit(0) : _exit(0);
    }
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

static void *help(void *index) {
    const uint64_t calls = option("calls", 0);
    take_tally((long)index);
    const worker w = hire(program);
    pthread_barrier_wait(&together);
    do one_round(w);
    while (mine->calls < calls || is_forking);
    dismiss(w);
    pthread_barrier_wait(&together);
    return NULL;
}

typedef struct {
    cl_mem buffer;
    cl_event event;
    worker w;
    void *mapped, *allocation;
} keepsake;

/* Four objects and a mapping, and on the mock an allocation. */
static keepsake keep(void) {
    cl_int status;
    keepsake k = {.buffer = filled_buffer(), .w = hire(program)};
    CALL(clSetKernelArg(k.w.kernel, 0, sizeof k.buffer, &k.buffer));
    MAKE(k.mapped, clEnqueueMapBuffer(k.w.queue, k.buffer, CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, &k.event, &status));
    if (is_mock) MAKE(k.allocation, allocate(s.context, s.device, NULL, 16, 0, &status));
    return k;
}

static void let_go(keepsake k) {
    if (is_mock) CALL(give_back(s.context, k.allocation));
    CALL(clEnqueueUnmapMemObject(k.w.queue, k.buffer, k.mapped, 0, NULL, NULL));
    CALL(clFinish(k.w.queue));
    CALL(clReleaseEvent(k.event));
    CALL(clReleaseMemObject(k.buffer));
    dismiss(k.w);
}

/* Reads that wait for a user event, on a queue of their own. */
typedef struct {
    worker w;
    cl_mem buffer;
    cl_event gate;
    cl_uint *results;
} backlog;

static backlog hold_up(long count) {
    cl_int status;
    backlog b = {hire(program), filled_buffer(), NULL, calloc(count + 1, sizeof(cl_uint))};
    MAKE(b.gate, clCreateUserEvent(s.context, &status));
    for (long i = 0; i < count; i++)
        CALL(clEnqueueReadBuffer(b.w.queue, b.buffer, CL_FALSE, 0, sizeof(cl_uint), &b.results[i], !i, i ? NULL : &b.gate, NULL));
    return b;
}

static void let_run(backlog b) {
    CALL(clSetUserEventStatus(b.gate, CL_COMPLETE));
    CALL(clFinish(b.w.queue));
    CALL(clReleaseEvent(b.gate));
    CALL(clReleaseMemObject(b.buffer));
    dismiss(b.w);
    free(b.results);
}

/* The system's figure for the peak would include that of the process which started this one. */
static long resident_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static double thread_ns(void) {
    struct timespec now;
    OK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now));
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* Prints the cost of a call, and the most memory in the first fifth of the run and in the rest. */
static void lead(worker w) {
    const uint64_t before = mine->calls, calls = option("calls", 0), after = option("after", NONE);
    const int looks = option("spare", NONE) == NONE;
    const time_t begun = time(NULL), seconds = option("seconds", 0);
    long most[2] = {0}, is_over = 0;
    const double start = thread_ns();
    do {
        one_round(w);
        if (mine->launches == after) strike();
        if (!looks || mine->launches % 4096) continue;
        is_over = seconds && time(NULL) >= begun + seconds;
        const long now = resident_kib();
        const int is_late = mine->calls - before > calls / 5 || (seconds && time(NULL) > begun + seconds / 5);
        if (now > most[is_late]) most[is_late] = now;
    } while (mine->calls - before < calls && !is_over);
    printf("ns=%.0f early=%ld late=%ld ", (thread_ns() - start) / (mine->calls - before), most[0], most[1]);
}

int main(int argc, char **argv) {
    words = argv + (argc > 0);
    search_stack = dlsym(RTLD_NEXT, "pthread_getattr_np");
    const long threads = option("threads", 1), forks = option("forks", 0), kept = option("live", 0) / 4;
    const int file = open("tallies", O_RDWR | O_CREAT, 0600);
    OK(ftruncate(file, TALLIES * sizeof(tally)));
    tallies = mmap(NULL, TALLIES * sizeof(tally), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(tallies != MAP_FAILED && !close(file));
    take_tally(0);
    /* Whoever started this may ignore them, and would hide one that clshim sets off. */
    signal(SIGPIPE, SIG_DFL), signal(SIGXFSZ, SIG_DFL);
    if (option("spare", NONE) != NONE) OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}));
    if (option("after", NONE) == 0) strike();

    begin();
    FAULT();
    const worker w = hire(program);
    /* The mock looks for the lowest free address, so some are kept for the rounds, and for a full quarantine. */
    cl_mem places[1100];
    keepsake *keepsakes = calloc(kept + 1, sizeof *keepsakes);
    for (size_t i = 0; kept && i < COUNT(places); i++) places[i] = filled_buffer();
    for (long i = 0; i < kept; i++) keepsakes[i] = keep();
    for (size_t i = 0; kept && i < COUNT(places); i++) CALL(clReleaseMemObject(places[i]));
    const backlog held = hold_up(option("backlog", 0));

    pthread_t *helpers = calloc(threads, sizeof *helpers);
    is_forking = forks > 0;
    OK(pthread_barrier_init(&together, NULL, threads));
    for (long i = 1; i < threads; i++) OK(pthread_create(&helpers[i], NULL, help, (void *)i));
    pthread_barrier_wait(&together);
    lead(w);
    fflush(stdout);
    for (long i = 0; i < forks; i++) fork_one(w, threads + i);
    is_forking = 0;
    pthread_barrier_wait(&together);
    for (long i = 1; i < threads; i++) OK(pthread_join(helpers[i], NULL));

    let_run(held);
    for (long i = 0; i < kept; i++) let_go(keepsakes[i]);
    while (callbacks_due) usleep(100);
    dismiss(w);
    FAULT();
    end();
    free(keepsakes), free(helpers);
    printf("stack_searches=%ld finished=1\n", (long)stack_searches);
}
