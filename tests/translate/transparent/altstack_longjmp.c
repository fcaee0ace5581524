// build: -O1 -D_GNU_SOURCE
// Checks repeated recovery from stack overflow on a sigaltstack, and siglongjmp out of nested
// handlers with and without restoring the signal mask.
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

#include "check.h"

static sigjmp_buf recovery;
static char alternate[1 << 16];
static volatile sig_atomic_t on_alternate, keep_recursing = 1;

static void escape(int signal) {
  stack_t stack;
  const char* frame = __builtin_frame_address(0);
  on_alternate = sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK &&
                 frame > alternate && frame < alternate + sizeof alternate;
  siglongjmp(recovery, signal);
}

static void raise_second(int signal) {
  (void)signal;
  raise(SIGUSR2);
}

static int recurse(int depth) {
  volatile char padding[512];
  padding[0] = depth;
  return keep_recursing ? recurse(depth + 1) + padding[0] : 0;
}

static int blocked(int signal) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, signal);
}

static void overflow_once(void) {
  const int signal = sigsetjmp(recovery, 1);
  if (signal == 0) recurse(0);
  printf("overflow: signal %d, on the alternate stack %d\n", signal, on_alternate);
}

static void escape_nested(int restore_mask) {
  if (sigsetjmp(recovery, restore_mask) == 0) raise(SIGUSR1);
  printf("restore %d: blocked %d %d\n", restore_mask, blocked(SIGUSR1), blocked(SIGUSR2));
}

int main(void) {
  struct rlimit limit;
  CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
  limit.rlim_cur = 1 << 20;
  CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);

  CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
  const struct sigaction action = {.sa_handler = escape, .sa_flags = SA_ONSTACK};
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
  signal(SIGUSR1, raise_second);
  for (int i = 0; i < 3; i++) overflow_once();

  // Handlers that never return must not use up anything.
  for (volatile int i = 0; i < 5000; i++) {
    if (sigsetjmp(recovery, 1) == 0) raise(SIGUSR1);
  }
  escape_nested(1);
  escape_nested(0);
}
