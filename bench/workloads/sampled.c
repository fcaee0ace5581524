// `sampled sort` computes, `sampled threads` does so in two threads, and `sampled faults` takes
// page faults. Each prints its own wall time, CPU time (both in ns) and page faults.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

#include "sorting.h"

enum { kRounds = 600, kPages = 256, kPageBytes = 4096, kSweeps = 800 };

static long long now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long page_faults(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

static void* sort(void* unused) {
  sort_rounds(kRounds);
  return unused;
}

static void fault(void) {
  volatile char* pages =
      mmap(NULL, kPages * kPageBytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) exit(1);
  for (int sweep = 0; sweep < kSweeps; sweep++) {
    for (int page = 0; page < kPages; page++) pages[page * kPageBytes] = 1;
    madvise((void*)pages, kPages * kPageBytes, MADV_DONTNEED);
  }
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const long long wall_ns = now_ns(CLOCK_MONOTONIC);
  const long long cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
  const long faults = page_faults();
  if (strcmp(argv[1], "faults") == 0) {
    fault();
  } else if (strcmp(argv[1], "threads") == 0) {
    pthread_t other;
    if (pthread_create(&other, NULL, sort, NULL) != 0) return 1;
    sort(NULL);
    pthread_join(other, NULL);
  } else {
    sort(NULL);
  }
  printf("%lld %lld %ld\n", now_ns(CLOCK_MONOTONIC) - wall_ns,
         now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns, page_faults() - faults);
}
