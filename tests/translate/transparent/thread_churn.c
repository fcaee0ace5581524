// build: -O2 -pthread
// threads: 1000
// Checks 1000 short-lived threads, joined and detached, then a main thread that exits first and
// a process that exits while another thread is still spinning.
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "check.h"

enum { BATCHES = 125, WIDTH = 4 };

static pthread_key_t key;
static sem_t destroyed;
static pthread_t main_thread;

static void destroy(void* semaphore) { sem_post(semaphore); }

static void* brief(void* value) {
  pthread_setspecific(key, &destroyed);
  return value;
}

static void* spin(void* unused) {
  for (;;) __asm__ volatile("");
  return unused;
}

static void* outlive_main(void* unused) {
  pthread_t spinner;
  CHECK(pthread_join(main_thread, NULL) == 0);
  CHECK(pthread_create(&spinner, NULL, spin, unused) == 0);
  usleep(10000);
  puts("outlived main");
  exit(7);
}

int main(void) {
  CHECK(sem_init(&destroyed, 0, 0) == 0 && pthread_key_create(&key, destroy) == 0);
  long sum = 0;
  for (long batch = 0; batch < BATCHES; batch++) {
    pthread_t joined[WIDTH], detached;
    for (int i = 0; i < WIDTH; i++) {
      CHECK(pthread_create(&joined[i], NULL, brief, (void*)(batch + i)) == 0);
      CHECK(pthread_create(&detached, NULL, brief, NULL) == 0 && pthread_detach(detached) == 0);
    }
    for (int i = 0; i < WIDTH; i++) {
      void* value;
      CHECK(pthread_join(joined[i], &value) == 0);
      sum += (long)value;
    }
    for (int i = 0; i < 2 * WIDTH; i++) sem_wait(&destroyed);
  }
  printf("sum %ld\n", sum);

  pthread_t last;
  main_thread = pthread_self();
  CHECK(pthread_create(&last, NULL, outlive_main, NULL) == 0);
  pthread_exit(NULL);
}
