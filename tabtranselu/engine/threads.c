/* Share independent tasks among threads.

   Each thread takes the next task when it is free, and none spins, so a thread that another process
   slows holds up little. The threads end with the call, which keeps a later fork safe. */
#include <pthread.h>

#include "engine.h"

/* Tasks run with rounding to nearest and with denormals flushed to zero, whatever the caller has
   set. Adam's moments for seldom-used embeddings decay into denormals, which are slow. */
#if defined __x86_64__
#define ENGINE_MODE 0x9fc0
static uint64_t swap_float_mode(uint64_t mode) {
    const uint64_t before = _mm_getcsr();
    _mm_setcsr(mode);
    return before;
}
#elif defined __aarch64__
#define ENGINE_MODE (1 << 24)
static uint64_t swap_float_mode(uint64_t mode) {
    uint64_t before;
    __asm__ volatile("mrs %0, fpcr" : "=r"(before));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
    return before;
}
#else
#define ENGINE_MODE 0
static uint64_t swap_float_mode(uint64_t mode) { return mode; }
#endif

typedef struct {
    void (*work)(void *request, count task);
    void *request;
    count tasks, next;
} Queue;

static void *work_through(void *shared) {
    Queue *queue = shared;
    const uint64_t callers_mode = swap_float_mode(ENGINE_MODE);
    for (;;) {
        const count task = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED);
        if (task >= queue->tasks) break;
        queue->work(queue->request, task);
    }
    swap_float_mode(callers_mode);
    return NULL;
}

/* Call work(request, task) for each task. If no thread can be started, the caller does them all. */
void in_parallel(void (*work)(void *request, count task), void *request, count tasks,
                 count threads) {
    Queue queue = {work, request, tasks, 0};
    pthread_t helpers[threads];
    count started = 0;
    while (started + 1 < smaller(threads, tasks)) {
        if (pthread_create(helpers + started, NULL, work_through, &queue)) break;
        started++;
    }
    work_through(&queue);
    EACH(i, started) pthread_join(helpers[i], NULL);
}
