/* Plays a shell and its user: runs its arguments as a job on a new terminal, types Ctrl-Z, resumes the job, and types
 * Ctrl-C twice. With no arguments it is the job's program, whose exit status is the number of interrupts it got. */
#define _GNU_SOURCE
#include "client.h"
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int count_interrupts(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int count = 0;;) {
        CHECK_EQUAL(write(STDOUT_FILENO, "!", 1), 1);
        int signal;
        sigwait(&set, &signal);
        if (signal == SIGTERM) return count;
        count++;
    }
}

static void await_program(int keyboard) {
    for (char shown = 0; shown != '!';) CHECK_EQUAL(read(keyboard, &shown, 1), 1);
}

static void play_shell(int keyboard, int terminal, char **words) {
    CHECK(setsid() > 0);
    CHECK_EQUAL(ioctl(terminal, TIOCSCTTY, 0), 0);
    const pid_t job = fork();
    if (job == 0) {
        signal(SIGTTOU, SIG_IGN);
        signal(SIGTSTP, SIG_DFL);
        setpgid(0, 0);
        tcsetpgrp(terminal, getpid());
        dup2(terminal, STDOUT_FILENO);
        execv(words[0], words);
        exit(EXIT_FAILURE);
    }
    int status;
    await_program(keyboard);
    CHECK_EQUAL(write(keyboard, "\x1a", 1), 1);
    waitpid(job, &status, WUNTRACED);
    CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP);
    kill(job, SIGCONT);
    CHECK_EQUAL(write(keyboard, "\x03", 1), 1);
    await_program(keyboard);

    /* With the job's leader stopped, a copy that it passes on later cannot merge with the terminal's own. */
    kill(job, SIGSTOP);
    waitpid(job, &status, WUNTRACED);
    CHECK_EQUAL(write(keyboard, "\x03", 1), 1);
    await_program(keyboard);
    kill(job, SIGCONT);
    kill(job, SIGTERM);
    waitpid(job, &status, 0);
    printf("interrupts: %d\n", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

int main(int argc, char **argv) {
    if (argc == 1) return count_interrupts();
    int keyboard, terminal, status;
    CHECK_EQUAL(openpty(&keyboard, &terminal, NULL, NULL, NULL), 0);
    /* A group's leader cannot start a session. */
    if (fork() == 0) {
        play_shell(keyboard, terminal, argv + 1);
        return 0;
    }
    wait(&status);
    return status != 0;
}
