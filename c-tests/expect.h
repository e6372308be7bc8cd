/* Lets a program check its own log, in C and C++: it makes a call, then states the line that it expects. This works
 * because a line is written when its call returns. CLSHIM_LOG must name a file.
 *
 * An expected line is a printf format. In it, `~` stands for any text. With EXPECT_NOTHING set, a program makes the
 * same calls and checks no line, so that it can serve for other formats. */
#ifndef EXPECT_H
#define EXPECT_H

#include "client.h"

#include <stdarg.h>
#include <stdint.h>

/* The next line of the log is this one. */
#define NEXT_LINE(...) expect_line(0, __FILE__, __LINE__, __VA_ARGS__)
/* Some later line is this one. The lines before it are passed over. */
#define LATER_LINE(...) expect_line(1, __FILE__, __LINE__, __VA_ARGS__)
/* The log holds no further line. */
#define NO_MORE_LINES() CHECK(getenv("EXPECT_NOTHING") || log_size() == log_position)

/* An address for the format "0x%llx". */
#define ADDRESS(pointer) ((unsigned long long)(uintptr_t)(pointer))

enum { LONGEST_LINE = 1 << 14 };

static long log_position;

static inline FILE *open_log(void) {
    CHECK(getenv("CLSHIM_LOG"));
    return fopen(getenv("CLSHIM_LOG"), "rb");
}

static inline long log_size(void) {
    FILE *file = open_log();
    if (!file) return 0;
    fseek(file, 0, SEEK_END);
    const long size = ftell(file);
    fclose(file);
    return size;
}

/* Passes over all that the log holds so far. Call it first: the file may hold earlier runs. */
static inline void skip_log(void) { log_position = log_size(); }

static inline int line_matches(const char *line, const char *pattern) {
    for (; *pattern != '~'; line++, pattern++) {
        if (*line != *pattern) return 0;
        if (!*line) return 1;
    }
    do {
        if (line_matches(line, pattern + 1)) return 1;
    } while (*line++);
    return 0;
}

static inline void expect_line(int may_skip, const char *source, int source_line, const char *format, ...) {
    if (getenv("EXPECT_NOTHING")) return;
    static char pattern[LONGEST_LINE], line[LONGEST_LINE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pattern, sizeof pattern, format, arguments);
    va_end(arguments);

    FILE *file = open_log();
    if (!file) {
        fprintf(stderr, "%s:%d: there is no log, so clshim was not in the path\n", source, source_line);
        exit(EXIT_FAILURE);
    }
    fseek(file, log_position, SEEK_SET);
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (line_matches(line, pattern)) {
            log_position = ftell(file);
            fclose(file);
            return;
        }
        if (!may_skip) break;
    }
    fprintf(stderr, "%s:%d: expected\n%s\nbut the log goes on with\n", source, source_line, pattern);
    fseek(file, log_position, SEEK_SET);
    while (fgets(line, sizeof line, file)) fputs(line, stderr);
    exit(EXIT_FAILURE);
}

#endif
