// Reads the clock in every way, and random bytes from the device, the vDSO and the CPU.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

typedef long GetRandom(void* buffer, size_t size, unsigned flags, void* state, size_t state_size);

int main(int argc, char** argv) {
  struct timespec first, now;
  struct timeval day;
  clock_gettime(CLOCK_MONOTONIC, &first);
  for (int round = atoi(argv[argc - 1]); round > 0; --round) {
    clock_gettime(CLOCK_MONOTONIC, &now);
    gettimeofday(&day, NULL);
  }
  const long passed_ns = (now.tv_sec - first.tv_sec) * 1000000000 + now.tv_nsec - first.tv_nsec;
  if (passed_ns <= 0 || (unsigned long)(time(NULL) + 1 - day.tv_sec) > 60) return 1;

  unsigned long words[2] = {0};
  if (read(open("/dev/urandom", O_RDONLY), words, sizeof *words) <= 0) return 2;
  GetRandom* get =
      (GetRandom*)dlsym(dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD), "__vdso_getrandom");
  unsigned wants[16];
  if (get != NULL && get(NULL, 0, 0, wants, ~0UL) == 0) {
    void* state = mmap(NULL, wants[0], wants[1], wants[2], -1, 0);
    if (get(&words[1], sizeof *words, 0, state, wants[0]) != sizeof *words) return 3;
  }
  char parts[16] = {0};
  const struct iovec buffers[] = {{parts, 3}, {parts + 8, 5}};
  if (readv(open("/dev/urandom", O_RDONLY), buffers, 2) != 8) return 4;
  register unsigned long wide __asm__("r9") = ~0UL;
  unsigned long half = ~0UL;
  unsigned long quarter = ~0UL;
  __asm__ volatile("1: rdseed %0; jnc 1b; rdrand %k1; rdrand %w2"
                   : "+r"(wide), "+r"(half), "+r"(quarter)
                   :
                   : "cc");
  const unsigned long seed = wide;
  if (half >> 32 != 0 || quarter >> 16 != ~0UL >> 16) return 5;
  printf("%016lx %016lx %d %d %lx %lx %lx\n", words[0], words[1], parts[2], parts[12], seed, half,
         quarter);
}
