/* The least that a crash-proof, timed record of one call can cost on this machine: two clock
 * reads and 32 bytes stored into a file's shared mapping, page faults included.
 *
 *     floor SCRATCH_FILE
 *
 * Prints nanoseconds per record. It needs x86-64 Linux. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>
#include <x86intrin.h>

#include "bench.h"

enum { CHUNK = 1 << 20, CHUNKS = 256, WORDS = 4 };

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: floor SCRATCH_FILE, where the file does not exist yet");
    const int fd = open(argv[1], O_RDWR | O_CREAT | O_EXCL, 0600);
    if (fd < 0) fail("floor: cannot create the scratch file");
    unlink(argv[1]);

    const double start = now_ns();
    for (off_t offset = 0; offset < (off_t)CHUNKS * CHUNK; offset += CHUNK) {
        if (posix_fallocate(fd, offset, CHUNK)) fail("floor: the disk has no room for the scratch file");
        uint64_t *chunk = mmap(NULL, CHUNK, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
        if (chunk == MAP_FAILED) fail("floor: cannot map the scratch file");
        madvise(chunk, CHUNK, MADV_POPULATE_WRITE);
        for (uint64_t *record = chunk; record < chunk + CHUNK / sizeof *chunk; record += WORDS) {
            record[0] = __rdtsc();
            record[1] = record[2] = (uint64_t)offset;
            record[3] = __rdtsc();
        }
        munmap(chunk, CHUNK);
    }
    printf("%.2f\n", (now_ns() - start) / ((double)CHUNKS * CHUNK / (WORDS * sizeof(uint64_t))));
    return 0;
}
