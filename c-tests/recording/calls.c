/* Programs to record. COUNT in the environment says how much they do. */
#include "harmless/scenario.h"

#include <clshim.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static session s;
static cl_kernel kernel;

static int amount(void) { return atoi(getenv("COUNT") ? getenv("COUNT") : "3"); }

static void prepare(void) {
    s = open_session(0);
    kernel = build_kernel(s, "kernel void step(int n) {}", "step");
}

/* A call that shows its number, as "global=[N]". */
static void launch(size_t number) {
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &number, NULL, 0, NULL, NULL));
}

static void *launch_all(void *unused) {
    for (int number = 1, count = amount(); number <= count; number++) launch(number);
    return unused;
}

static void launches(void) {
    prepare();
    launch_all(NULL);
    OK(clFinish(s.queue));
    puts("finished");
}

static void then_exit(void) { launches(), _exit(3); }
static void then_abort(void) { launches(), abort(); }
static void then_crash(void) { launches(), raise(SIGSEGV); }
static void then_kill(void) { launches(), raise(SIGKILL); }

/* Keeps the number of its last completed call in the file "done", until something kills it. */
static void endless(void) {
    const int file = open("done", O_RDWR | O_CREAT, 0600);
    OK(ftruncate(file, sizeof(size_t)));
    volatile size_t *done = mmap(NULL, sizeof *done, PROT_WRITE, MAP_SHARED, file, 0);
    prepare();
    launch(1);
    puts("running"), fflush(stdout);
    for (size_t number = 2;; number++) launch(number), *done = number;
}

static void await_file(const char *name) {
    puts("waiting"), fflush(stdout);
    while (access(name, F_OK)) usleep(1000);
}

/* Launches before and after the file "go" appears. */
static void in_two_halves(void) {
    prepare();
    launch(1);
    await_file("go");
    launch_all(NULL);
    puts("finished");
}

/* Launches in eight steps, and after step N waits for the file "N". */
static void in_steps(void) {
    prepare();
    for (size_t step = 0, count = amount(); step < 8; step++) {
        for (size_t number = 1; number <= count; number++) launch(step * count + number);
        await_file((char[]){(char)('1' + step), 0});
    }
}

static void then_exec(void) { launches(), execl("/proc/self/exe", "calls", "idles", NULL); }
static void idles(void) { await_file("go"); }

/* Makes clshim open its file again, without the rights that would let root ignore the file's permissions. */
static void closes(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    OK(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){{0}}));
    prepare();
    for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
    launch_all(NULL);
    await_file("go");
}

static atomic_int launched;

static void *launch_and_idle(void *unused) {
    launch_all(NULL), launched++;
    while (pause()) continue;
    return unused;
}

static void *launch_forever(void *unused) {
    launch(1), launched++;
    for (size_t number = 2; number; number++) launch(number);
    return unused;
}

/* Exits after one thread has ended, and while two more are idle. */
static void idle_threads(void) {
    prepare();
    OK(pthread_join(start_thread(launch_all, NULL), NULL));
    for (int i = 0; i < 2; i++) start_thread(launch_and_idle, NULL);
    while (launched < 2) usleep(1000);
}

/* Exits while two threads make calls. */
static void busy_threads(void) {
    prepare();
    for (int i = 0; i < 2; i++) start_thread(launch_forever, NULL);
    while (launched < 2) usleep(1000);
    usleep(amount());
}

static void threads(void) {
    pthread_t all[16];
    prepare();
    for (size_t i = 0; i < COUNT(all); i++) all[i] = start_thread(launch_all, NULL);
    for (size_t i = 0; i < COUNT(all); i++) OK(pthread_join(all[i], NULL));
}

static void *launch_one(void *number) { return launch((size_t)number), NULL; }

static long peak_kib(void) {
    struct rusage usage;
    OK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

/* Prints how much the peak of its memory grew after the first tenth. */
static void short_threads(void) {
    long early = 0;
    prepare();
    for (size_t number = 1, count = amount(); number <= count; number++) {
        OK(pthread_join(start_thread(launch_one, (void *)number), NULL));
        if (number == count / 10) early = peak_kib();
    }
    printf("%ld\n", peak_kib() - early);
}

/* Launches 1 and 4 itself, 2 in a fork, and 3 in a fork that forks again. One more child makes no call. */
static void forks(void) {
    prepare();
    launch(1);
    for (int child = 0; child < 3; child++) {
        const pid_t id = fork();
        if (id) {
            await_child(id);
            continue;
        }
        if (child == 0) launch(2);
        if (child == 1 && fork() == 0) launch(3);
        while (wait(NULL) > 0) continue;
        _exit(0);
    }
    launch(4);
}

static void ranks(void) {
    if (strcmp(getenv("OMPI_COMM_WORLD_RANK"), "5")) launches();
}

/* Ranges that straddle a pause, inside one that does not. */
static void straddling(void) {
    clshim_range_begin("whole");
    clshim_pause(), clshim_range_begin("begins in it"), clshim_resume(), clshim_range_end();
    clshim_marker("between");
    clshim_range_begin("ends in it"), clshim_pause(), clshim_range_end(), clshim_resume();
    clshim_marker("after");
    clshim_range_end();
}

static void paused(void) {
    clshim_pause();
    prepare();
    launch(1);
    clshim_resume();
    clshim_range_begin("solve");
    launch(2), launch(3);
    clshim_pause();
    launch(4), launch(5);
    clshim_resume();
    usleep(300000);
    launch(6);
    clshim_range_end();
}

static unsigned pick(unsigned below) { return (unsigned)rand() % below; }

static size_t any_size(void) { return (size_t)rand() * rand() >> pick(62); }

/* The commonest calls, with seeded arguments of every shape, sound or not. No address varies from run to run. */
static void variety(void) {
    char *page = mmap((void *)0x7000000, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    CHECK(page != MAP_FAILED);
    prepare();
    cl_mem buffers[2] = {create_buffer(s, 0, 64, NULL), create_buffer(s, 0, 64, NULL)};
    cl_event waits[40], made = NULL;
    for (size_t i = 0; i < COUNT(waits); i++) OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &waits[i]));
    for (int round = amount(); round > 0; round--) {
        size_t *sizes = (size_t *)(page + 64);
        for (int i = 0; i < 4; i++) sizes[i] = any_size();
        const cl_uint count = pick(2) ? 0 : pick(COUNT(waits));
        const cl_event *list = count ? waits : NULL;
        cl_event *event = pick(4) ? NULL : &made;
        const cl_command_queue queue = pick(20) ? s.queue : NULL;
        for (int i = 0; i < 64; i++) page[i] = (char)rand();
        clSetKernelArg(kernel, pick(2), pick(40), pick(8) ? page : NULL);
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[pick(2)]);
        clSetKernelArg(kernel, 0, sizeof *sizes, sizes);
        clEnqueueNDRangeKernel(queue, kernel, pick(5), pick(2) ? sizes : NULL, sizes, NULL, count, list, event);
        clEnqueueWriteBuffer(queue, buffers[0], pick(2), pick(40), pick(40), page, count, list, NULL);
        clEnqueueReadBuffer(queue, buffers[1], pick(2), 0, 8, page, count, list, NULL);
        clEnqueueCopyBuffer(queue, buffers[0], buffers[1], 0, pick(70), 4, count, list, NULL);
        clWaitForEvents(count, list);
        pick(2) ? clFlush(queue) : clFinish(queue);
        if (made) OK(clReleaseEvent(made));
        made = NULL;
        if (pick(50)) continue;
        OK(clReleaseKernel(kernel));
        kernel = build_kernel(s, "kernel void other(global int *p) {}", pick(2) ? "other" : "\"quoted\"\n");
    }
}

MAIN(SCENARIO(launches), SCENARIO(then_exit), SCENARIO(then_abort), SCENARIO(then_crash), SCENARIO(then_kill),
     SCENARIO(endless), SCENARIO(threads), SCENARIO(short_threads), SCENARIO(forks), SCENARIO(ranks), SCENARIO(paused), SCENARIO(straddling),
     SCENARIO(variety), SCENARIO(in_two_halves), SCENARIO(then_exec), SCENARIO(idles), SCENARIO(closes), SCENARIO(idle_threads),
     SCENARIO(busy_threads), SCENARIO(in_steps))
