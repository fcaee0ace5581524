// kernels probes|programs    lists them
// kernels NAME REPEATS [KIB]  runs one; with `timed` first, prints the fewest core cycles of a
// repeat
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

static void print_cycles(const struct kernel* kernel, int repeats) {
  double least = 1e9, least_million = 1e9;
  while (repeats-- > 0) {
    const double seconds = seconds_of(kernel->run), million = seconds_of(million_cycles);
    if (seconds < least) least = seconds;
    if (million < least_million) least_million = million;
  }
  printf("%.0f\n", least / least_million * 1e6);
}

static const struct kernel* find(const struct kernel* kernel, const char* name) {
  while (kernel->name && strcmp(kernel->name, name) != 0) kernel++;
  return kernel->name ? kernel : NULL;
}

int main(int count, char** words) {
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
    print_cycles(kernel, atoi(words[2]));
  } else {
    for (int repeats = atoi(words[2]); repeats > 0; repeats--) kernel->run();
  }
  return 0;
}
