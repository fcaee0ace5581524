// build: -O2
// threads: 7
// Checks the wait status of children that die by signals, and ends by sending itself SIGKILL.
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "check.h"

static int* volatile null_pointer;

static void announce(int signal) { printf("handler for signal %d returns\n", signal); }

static void abort_after_handler(void) {
  signal(SIGABRT, announce);
  abort();
}

static void kill_self(void) { kill(getpid(), SIGKILL); }

static void fault_while_blocked(void) {
  sigset_t all;
  sigfillset(&all);
  signal(SIGSEGV, announce);
  sigprocmask(SIG_BLOCK, &all, NULL);
  *null_pointer = 1;
}

static void spin(void) {
  for (;;) __asm__ volatile("");
}

// Runs `body` in a child, and sends it `signal` unless that is zero.
static void run(const char* label, void (*body)(void), int signal) {
  const pid_t pid = fork();
  CHECK(pid >= 0);
  if (pid == 0) {
    body();
    _exit(0);
  }
  if (signal != 0) {
    usleep(20000);
    CHECK(kill(pid, signal) == 0);
  }
  report_child(label, pid);
}

int main(void) {
  CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  run("abort", abort, 0);
  run("abort after a handler", abort_after_handler, 0);
  run("kill self", kill_self, 0);
  run("fault while blocked", fault_while_blocked, 0);
  run("terminated in a loop", spin, SIGTERM);
  run("killed in a loop", spin, SIGKILL);
  kill_self();
}
