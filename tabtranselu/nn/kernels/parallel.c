/* Share out independent tasks. Each thread takes the next when it is free, and none spins, so a
   thread that another process slows holds up little. The threads end with the call, which keeps a
   later fork safe. */
#include <pthread.h>

#include "simd.h"

typedef struct {
    void (*work)(void *, count);
    void *request;
    count tasks, next;
} queue;

static void *drain(void *shared) {
    queue *q = shared;
    for (count task; (task = __atomic_fetch_add(&q->next, 1, __ATOMIC_RELAXED)) < q->tasks;) q->work(q->request, task);
    return NULL;
}

void in_parallel(void (*work)(void *, count), void *request, count tasks, count threads) {
    queue q = {work, request, tasks, 0};
    pthread_t helpers[threads];
    count started = 0;
    while (started + 1 < least(threads, tasks) && !pthread_create(helpers + started, NULL, drain, &q)) started++;
    drain(&q);
    while (started) pthread_join(helpers[--started], NULL);
}
