// `tasks rounds N` sorts N times, and `tasks busy N` in N threads at once; `tasks threads N` and
// `tasks forks N` start N that do nothing, one after another; `tasks live N` has N threads wait for
// one another.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sorting.h"

enum { kRounds = 1000, kMostThreads = 10000 };

static pthread_barrier_t everyone;

static void* sort(void* unused) {
  sort_rounds(kRounds);
  return unused;
}

static void* meet(void* unused) {
  pthread_barrier_wait(&everyone);
  return unused;
}

static void* nothing(void* unused) { return unused; }

static void run_together(void* (*body)(void*), int count) {
  static pthread_t threads[kMostThreads];
  for (int at = 0; at < count; at++) {
    if (pthread_create(&threads[at], NULL, body, NULL) != 0) exit(1);
  }
  for (int at = 0; at < count; at++) pthread_join(threads[at], NULL);
}

int main(int argc, char** argv) {
  const int count = argc == 3 ? atoi(argv[2]) : 0;
  if (count < 1 || count > kMostThreads) return 2;
  pthread_barrier_init(&everyone, NULL, count);
  if (strcmp(argv[1], "rounds") == 0) sort_rounds(count);
  if (strcmp(argv[1], "busy") == 0) run_together(sort, count);
  if (strcmp(argv[1], "live") == 0) run_together(meet, count);
  for (int done = 0; done < count; done++) {
    if (strcmp(argv[1], "threads") == 0) run_together(nothing, 1);
    if (strcmp(argv[1], "forks") != 0) continue;
    if (fork() == 0) _exit(0);
    if (wait(NULL) < 0) return 1;
  }
}
