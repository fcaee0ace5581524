// reruns SCENARIO FILE [ARGUMENT]: programs that know which run of them this is, from a count that
// they keep in FILE. They read it through a mapping, so that their system calls do not differ.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

#include "../../translate/scenarios/scenario.h"
#include "work.h"

enum { kTranslated = 0, kStallBytes = 1 << 20 };

static long this_run(void) {
  const int fd = open(arguments[0], O_RDWR | O_CREAT, 0600);
  CHECK(ftruncate(fd, sizeof(long)) == 0);
  long* runs = mmap(NULL, sizeof(long), kReadWrite, MAP_SHARED, fd, 0);
  CHECK(runs != MAP_FAILED);
  return (*runs)++;
}

// One instruction, however many bytes it reads. It takes a cycle or so for each.
APART static void stall(long bytes) {
  static char zeros[kStallBytes];
  char* from = zeros;
  __asm__ volatile("rep lodsb" : "+S"(from), "+c"(bytes) : : "rax", "cc", "memory");
}

APART void next_phase(void) { __asm__ volatile(""); }

// Prints the ticks of each phase. Only a native run has the stalls.
UNLISTED(timed_phases) {
  enum { kPhases = 60 };
  const long is_native = this_run() != kTranslated;
  unsigned long long ticks[kPhases + 1];
  stall(kStallBytes);
  for (int phase = 0; phase <= kPhases; ++phase) {
    next_phase();
    ticks[phase] = __rdtsc();
    steps(20);
    stall(1 + is_native * (phase % 3) * 40000);
    steps(20);
  }
  for (int phase = 0; phase < kPhases; ++phase)
    printf("%020llu\n", ticks[phase + 1] - ticks[phase]);
}

// The runs whose bits are set in ARGUMENT stall just after the second next_phase().
UNLISTED(planted_stall) {
  const long stalls = atol(arguments[1]) >> this_run() & 1;
  stall(kStallBytes);
  next_phase();
  steps(1000);
  next_phase();
  for (int round = 0; round < 40; ++round) stall(1 + stalls * (kStallBytes - 1));
  steps(1000);
  next_phase();
}

APART static void before(void) {
  for (int round = 0; round < 2000; ++round) step();
}
APART static void middle(long rounds) {
  while (rounds-- != 0) step();
}
APART static void after(void) {
  for (int round = 0; round < 2000; ++round) step();
}

// Three phases of 4M instructions. In a native run, the second is twenty times as long.
UNLISTED(longer_middle) {
  const long is_native = this_run() != kTranslated;
  next_phase();
  before();
  next_phase();
  middle(2000 + is_native * 38000);
  next_phase();
  after();
  next_phase();
}

// The same, but the second phase differs only by a system call.
UNLISTED(other_call) {
  const long is_native = this_run() != kTranslated;
  next_phase();
  before();
  next_phase();
  middle(1000);
  syscall(SYS_getuid + is_native * (SYS_getgid - SYS_getuid));
  middle(1000);
  next_phase();
  after();
  next_phase();
}

static void* work(void* count) {
  steps((long)count);
  return NULL;
}

UNLISTED(extra_thread) {
  if (this_run() != kTranslated) join(start_thread(work, (void*)1000));
}

// These have 10M instructions in each place that their names say.
UNLISTED(plain) { steps(5000); }
UNLISTED(two_threads) {
  const pthread_t first = start_thread(work, (void*)5000);
  join(start_thread(work, (void*)5000));
  join(first);
}
UNLISTED(child_and_exec) { IN_CHILD("child", steps(5000), exec_scenario("plain")); }
UNLISTED(library_loaded_twice) {
  for (int round = 0; round < 2; ++round) {
    void* library = dlopen(arguments[1], RTLD_NOW);
    CHECK(library != NULL);
    ((void (*)(void))dlsym(library, "run_plugin"))();
    CHECK(dlclose(library) == 0);
  }
}
UNLISTED(generated_code) {
  static const uint8_t kLoop[] = {0xb9, 0xe8, 3, 0, 0, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
  void* code = memcpy(map_pages(1, kAnyAccess), kLoop, sizeof kLoop);
  for (int round = 0; round < 2500; ++round) {
    ((void (*)(void))code)();
    step();
  }
}

// A loop of 10M instructions with no branch that could be a landmark.
UNLISTED(tight_loop) {
  __asm__ volatile("mov $5000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx", "cc");
}

APART void job(void) { steps(200); }

// A tenth of the work is in job().
UNLISTED(jobs) {
  for (int round = 0; round < 20; ++round) {
    job();
    steps(1800);
  }
}

// Prints how many mappings the C library has.
UNLISTED(mappings) {
  char line[512];
  int count = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps) != NULL) count += strstr(line, "libc.so") != NULL;
  printf("%d\n", count);
}

UNLISTED(sleeps) { nanosleep(&(struct timespec){0, 300000000}, NULL); }

// The exit status of run N is the Nth digit of ARGUMENT.
UNLISTED(statuses) { exit(arguments[1][this_run()] - '0'); }
