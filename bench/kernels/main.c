// kernels probes|programs           lists them
// kernels NAME REPEATS [KIB]        runs one
// kernels timed NAME REPEATS [KIB]  also prints the fewest core cycles that a repeat took
// kernels hertz                     prints the core's frequency
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "kernel.h"

uint64_t next_random(void) {
  static uint64_t state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

void* random_memory(size_t bytes) {
  uint64_t* words = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (words == MAP_FAILED) abort();
  madvise(words, bytes, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < bytes / sizeof *words; at++) words[at] = next_random();
  return words;
}

static double seconds_of(void (*work)(void)) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  work();
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}

static void million_cycles(void) {
  long chain = 1;
  for (int step = 0; step < 10000; step++)
    __asm__ volatile(".rept 100; add %0, %0; .endr" : "+r"(chain));
}

// The least, as whatever else runs on the core only adds to it.
static double least_seconds(void (*work)(void), int repeats) {
  double least = INFINITY;
  while (repeats-- > 0) least = fmin(least, seconds_of(work));
  return least;
}

static double hertz(void) { return 1e6 / least_seconds(million_cycles, 50); }

static const struct kernel* find(const struct kernel* kernel, const char* name) {
  while (kernel->name && strcmp(kernel->name, name) != 0) kernel++;
  return kernel->name ? kernel : NULL;
}

int main(int count, char** words) {
  if (count == 2 && strcmp(words[1], "hertz") == 0) return printf("%.0f\n", hertz()) < 0;
  if (count == 2) {
    const struct kernel* kernel = strcmp(words[1], "probes") == 0 ? probes : programs;
    for (; kernel->name; kernel++) puts(kernel->name);
    return 0;
  }
  const int timed = count > 1 && strcmp(words[1], "timed") == 0;
  words += timed;
  count -= timed;
  if (count < 3) return 2;
  const struct kernel* kernel = find(probes, words[1]);
  if (!kernel && !(kernel = find(programs, words[1]))) return 2;

  if (kernel->prepare) kernel->prepare(count > 3 ? strtoul(words[3], 0, 10) << 10 : kernel->bytes);
  if (timed) {
    printf("%.0f\n", least_seconds(kernel->run, atoi(words[2])) * hertz());
  } else {
    for (int repeats = atoi(words[2]); repeats > 0; repeats--) kernel->run();
  }
  return 0;
}
