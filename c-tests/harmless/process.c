/* The program's descriptors, signals and working folder. Each scenario calls clFinish once, after its changes. */
#include "scenario.h"

#include <dirent.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

static int create_file(const char *name) {
    const int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    CHECK(file >= 0);
    return file;
}

static void check_empty(int file) {
    struct stat facts;
    OK(fstat(file, &facts));
    CHECK_EQUAL(facts.st_size, 0);
}

/* The numbers in a folder of /proc/self. */
static size_t list_numbers(const char *path, int *numbers, size_t room) {
    DIR *folder = opendir(path);
    CHECK(folder);
    size_t count = 0;
    for (struct dirent *entry; count < room && (entry = readdir(folder));)
        if (entry->d_name[0] != '.') numbers[count++] = atoi(entry->d_name);
    closedir(folder);
    return count;
}

/* Like a daemon: closes all that it does not know, and opens files of its own. */
static void closes_all(void) {
    const session s = open_session(0);
    int open_ones[64];
    const size_t count = list_numbers("/proc/self/fd", open_ones, COUNT(open_ones));
    for (size_t i = 0; i < count; i++)
        if (open_ones[i] > STDERR_FILENO) close(open_ones[i]);
    const int mine = create_file("mine");
    OK(clFinish(s.queue));
    check_empty(mine);
    printf("%d %d\n", mine, create_file("next"));
}

/* Puts a file of its own at every number in use, the log's too. */
static void replaces_all(void) {
    const session s = open_session(0);
    int open_ones[64];
    const size_t count = list_numbers("/proc/self/fd", open_ones, COUNT(open_ones));
    const int mine = create_file("mine");
    for (size_t i = 0; i < count; i++)
        if (open_ones[i] > STDERR_FILENO) CHECK_EQUAL(dup2(mine, open_ones[i]), open_ones[i]);
    OK(clFinish(s.queue));
    for (size_t i = 0; i < count; i++)
        if (open_ones[i] > STDERR_FILENO) check_empty(open_ones[i]);
}

/* Counts on getting the lowest free numbers. */
static void reopens_standard_streams(void) {
    OK(close(STDIN_FILENO));
    OK(close(STDOUT_FILENO));
    OK(clFinish(open_session(0).queue));
    CHECK_EQUAL(create_file("in"), STDIN_FILENO);
    CHECK_EQUAL(create_file("out"), STDOUT_FILENO);
}

static void replaces_standard_error(void) {
    const session s = open_session(0);
    OK(close(STDERR_FILENO));
    CHECK_EQUAL(create_file("mine"), STDERR_FILENO);
    OK(clFinish(s.queue));
    check_empty(STDERR_FILENO);
}

/* Another program inherits no descriptor of clshim's. */
static void executes_another(void) {
    OK(clFinish(open_session(0).queue));
    execlp("ls", "ls", "/proc/self/fd", (char *)NULL);
    abort();
}

static void changes_folder(void) {
    OK(mkdir("elsewhere", 0700));
    const session s = open_session(0);
    OK(chdir("elsewhere"));
    closefrom(STDERR_FILENO + 1);
    OK(clFinish(s.queue));
}

static void clears_environment(void) {
    const session s = open_session(0);
    OK(clearenv());
    closefrom(STDERR_FILENO + 1);
    OK(clFinish(s.queue));
}

/* Prints all that a library could have changed behind the program's back. */
static void shows_state(void) {
    const session s = open_session(0);
    exercise(s);
    OK(clFinish(s.queue));
    sigset_t blocked, pending;
    OK(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    OK(sigpending(&pending));
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction action;
        OK(sigaction(number, NULL, &action));
        printf("%d%d%d ", action.sa_handler == SIG_DFL, sigismember(&blocked, number), sigismember(&pending, number));
    }
    int threads[64];
    printf("\n%zu threads, next descriptor %d\n", list_numbers("/proc/self/task", threads, COUNT(threads)), dup(0));
}

/* Whoever read standard error is gone, so a write there raises SIGPIPE. */
static void broken_pipe(void) {
    int ends[2];
    OK(pipe(ends));
    CHECK_EQUAL(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    OK(close(ends[0]));
    shows_state();
}

/* A write past the limit raises SIGXFSZ. The limit leaves room for a message, but not for the log. */
static void limits_file_size(void) {
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){512, 512}));
    shows_state();
}

static void do_nothing(int number) { (void)number; }

enum { FLUSHES = 4000 };

/* Standard error is a small pipe that does not block and is slow to be read, and signals keep interrupting. */
static void interrupted_writes(void) {
    int ends[2];
    OK(pipe(ends));
    const pid_t reader = fork();
    if (!reader) {
        OK(close(ends[1]));
        usleep(50000);
        for (char byte; read(ends[0], &byte, 1) == 1;) putchar(byte);
        exit(EXIT_SUCCESS);
    }
    OK(fcntl(ends[1], F_SETFL, O_NONBLOCK));
    CHECK_EQUAL(dup2(ends[1], STDERR_FILENO), STDERR_FILENO);
    if (!fork()) {
        OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL));
        const session s = open_session(0);
        OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL));
        for (int i = 0; i < FLUSHES; i++) OK(clFlush(s.queue));
        exit(EXIT_SUCCESS);
    }
    OK(close(ends[1]));
    OK(close(STDERR_FILENO));
    await_child(reader);
}

static void shows_secure_mode(void) {
    const session s = open_session(0);
    char name[64];
    OK(clGetPlatformInfo(s.platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    printf("%lu %s\n", getauxval(AT_SECURE), name);
}

static void makes_no_call(void) {}

MAIN(SCENARIO(closes_all), SCENARIO(replaces_all), SCENARIO(reopens_standard_streams),
     SCENARIO(replaces_standard_error), SCENARIO(executes_another), SCENARIO(changes_folder),
     SCENARIO(clears_environment), SCENARIO(shows_state), SCENARIO(broken_pipe), SCENARIO(limits_file_size),
     SCENARIO(interrupted_writes), SCENARIO(shows_secure_mode), SCENARIO(makes_no_call))
