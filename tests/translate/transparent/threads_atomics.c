// build: -O2 -pthread
// threads: 65
// Checks 64 simultaneous threads that share atomics and a mutex and keep their own TLS.
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

enum { THREADS = 64, ROUNDS = 20000 };

static atomic_long added, swapped;
static long locked;
static _Thread_local volatile long own;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t start;

static void* work(void* id) {
  pthread_barrier_wait(&start);
  for (int i = 0; i < ROUNDS; i++) {
    atomic_fetch_add(&added, 1);
    long seen = atomic_load(&swapped);
    while (!atomic_compare_exchange_weak(&swapped, &seen, seen + 3)) continue;
    own += (long)id;
    if (i % 16 == 0) {
      pthread_mutex_lock(&mutex);
      locked++;
      pthread_mutex_unlock(&mutex);
    }
  }
  CHECK(own == (long)id * ROUNDS);
  return NULL;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, (void*)i) == 0);
  for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  printf("added %ld, swapped %ld, locked %ld\n", added, swapped, locked);
}
