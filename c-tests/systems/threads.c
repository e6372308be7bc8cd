/* Calls clFlush from waves of threads, often enough for a recording to grow, and prints how often. */
#include "client.h"

#include <pthread.h>

enum { WAVES = 3, THREADS = 4, CALLS = 1000 };

static void *flush(void *queue) {
    for (int i = 0; i < CALLS; i++) OK(clFlush(queue));
    return NULL;
}

int main(void) {
    const session s = open_session(0);
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, flush, s.queue));
        for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));
    }
    close_session(s);
    printf("%d\n", WAVES * THREADS * CALLS);
    return 0;
}
