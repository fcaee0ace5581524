// build: -O2 -D_GNU_SOURCE
// Checks vdso clocks, sched_getcpu on each allowed CPU, and that a signal aborts an rseq
// critical section (needs glibc 2.35).
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "check.h"

static volatile sig_atomic_t ticks;

static void tick(int signal) {
  (void)signal;
  ticks++;
}

static int64_t nanoseconds(struct timespec time) {
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void check_clocks(void) {
  printf("vdso present: %d\n", getauxval(AT_SYSINFO_EHDR) != 0);
  for (int i = 0; i < 1000; i++) {
    struct timespec before, kernel, after;
    clock_gettime(CLOCK_MONOTONIC, &before);
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &kernel);
    clock_gettime(CLOCK_MONOTONIC, &after);
    CHECK(nanoseconds(before) <= nanoseconds(kernel) && nanoseconds(kernel) <= nanoseconds(after));
  }
  puts("clocks agree");
}

static void check_cpus(void) {
  cpu_set_t allowed, one;
  CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && sched_getcpu() == cpu);
  }
  puts("sched_getcpu follows affinity");
}

// Spins in a critical section until the kernel aborts it (1) or `ticks` reaches 100 (0).
static int critical_section_aborts(struct rseq* area) {
  __asm__ goto(
      ".pushsection .data\n"
      ".balign 32\n"
      "0: .long 0, 0\n"
      "   .quad 1f, 2f - 1f, 3f\n"
      ".popsection\n"
      "   lea 0b(%%rip), %%rax\n"
      "   mov %%rax, (%[descriptor])\n"
      "1: cmpl $100, %[ticks]\n"
      "   jl 1b\n"
      "2: jmp 4f\n"
      "   .long %c[signature]\n"
      "3: jmp %l[aborted]\n"
      "4:\n"
      :
      : [descriptor] "r"(&area->rseq_cs), [ticks] "m"(ticks), [signature] "i"(RSEQ_SIG)
      : "rax", "cc", "memory"
      : aborted);
  return 0;
aborted:
  return 1;
}

int main(void) {
  check_clocks();
  check_cpus();
  printf("rseq registered: %d\n", __rseq_size != 0);
  if (__rseq_size == 0) return 0;

  struct rseq* area = (struct rseq*)((char*)__builtin_thread_pointer() + __rseq_offset);
  signal(SIGALRM, tick);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
  printf("critical section aborted: %d\n", critical_section_aborts(area));
}
