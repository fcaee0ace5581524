// helped_work PROGRAM: works, has a child work, works again, and execs that.
// helped_work --until FILE OTHER: works until FILE exists, and then makes OTHER.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kNumbers = 4000 };
static uint32_t numbers[kNumbers];
static uint64_t state = 1;

static int compare(const void* left, const void* right) {
  return (*(const uint32_t*)left > *(const uint32_t*)right) -
         (*(const uint32_t*)left < *(const uint32_t*)right);
}

static void skip_trap(int signal) { numbers[0] += signal; }

static void work(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (int at = 0; at < kNumbers; ++at)
      numbers[at] = (state = state * 6364136223846793005U + 1) >> 33;
    qsort(numbers, kNumbers, sizeof *numbers, compare);
    if (round % 8 == 0) __asm__ volatile("int3");
  }
}

int main(int argc, char** argv) {
  signal(SIGTRAP, skip_trap);
  if (argc == 4 && strcmp(argv[1], "--until") == 0) {
    while (access(argv[2], F_OK) != 0) work(8);
    work(8);
    return creat(argv[3], 0600) < 0;
  }
  work(40);
  if (fork() == 0) {
    work(40);
    _exit(0);
  }
  wait(NULL);
  work(40);
  execv(argv[1], argv + 1);
  return 1;
}
