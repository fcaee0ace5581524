// build: -O2 -pthread -D_GNU_SOURCE
// threads: 2
// Checks a program that owns GS: set by arch_prctl and wrgsbase, used for data and calls,
// inherited by a thread, and intact in a signal handler.
#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "check.h"

struct block {
  long value;
  long (*function)(void);
};

static long read_value(void) {
  long value;
  __asm__ volatile("mov %%gs:0, %0" : "=r"(value)::"memory");
  return value;
}

static struct block first = {100, read_value}, second = {200, read_value},
                    third = {300, read_value};
static volatile long seen_by_handler;

static void add_value(long amount) {
  __asm__ volatile("add %0, %%gs:0" ::"r"(amount) : "memory", "cc");
}

// Calls through GS, stepping over the red zone. The callee changes only rax.
static long call_function(void) {
  long result;
  __asm__ volatile("sub $128, %%rsp; call *%%gs:8; add $128, %%rsp" : "=a"(result)::"memory", "cc");
  return result;
}

static void set_base(struct block* block) {
  CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, block) == 0);
}

static struct block* get_base(void) {
  struct block* block;
  CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &block) == 0);
  return block;
}

static void handle(int signal) {
  (void)signal;
  seen_by_handler = read_value();
}

static void* other_thread(void* unused) {
  printf("thread inherits %ld\n", read_value());
  set_base(&second);
  printf("thread now has %ld\n", read_value());
  return unused;
}

int main(void) {
  printf("initial base is null: %d\n", get_base() == NULL);
  set_base(&first);
  for (int i = 0; i < 10000; i++) add_value(1);
  printf("value %ld, through a call %ld\n", first.value, call_function());

  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, other_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  signal(SIGUSR1, handle);
  raise(SIGUSR1);
  printf("handler saw %ld, base kept: %d\n", seen_by_handler, get_base() == &first);

  if (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) {
    struct block* base;
    __asm__ volatile("rdgsbase %0" : "=r"(base));
    CHECK(base == &first);
    __asm__ volatile("wrgsbase %0" ::"r"(&third) : "memory");
  } else {
    set_base(&third);
  }
  printf("last value %ld, base agrees: %d\n", read_value(), get_base() == &third);
}
