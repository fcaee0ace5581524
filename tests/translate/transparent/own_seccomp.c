// build: -O2 -D_GNU_SOURCE
// threads: 2
// Checks a program's own seccomp filters: an errno rule, a SIGSYS trap that reports the calling
// address, a kill rule, and new code that runs after open and mmap are denied.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "check.h"

static void* volatile reported_address;

static void add_rule(int number, unsigned verdict) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, verdict),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof code / sizeof *code, code};
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void emulate(int signal, siginfo_t* info, void* context) {
  (void)signal;
  reported_address = info->si_call_addr;
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_RAX] = 1000 + info->si_syscall;
}

static void make_trapped_call(void) {
  long result = SYS_getuid;
  void* after_call;
  __asm__ volatile("syscall; 1: lea 1b(%%rip), %1"
                   : "+a"(result), "=r"(after_call)::"rcx", "r11", "memory");
  printf("trap: result %ld, address matches %d\n", result, reported_address == after_call);
}

int main(void) {
  CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  add_rule(SYS_getppid, SECCOMP_RET_ERRNO | EXDEV);
  printf("errno rule: %d\n", syscall(SYS_getppid) == -1 && errno == EXDEV);

  const struct sigaction action = {.sa_sigaction = emulate, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGSYS, &action, NULL) == 0);
  add_rule(SYS_getuid, SECCOMP_RET_TRAP);
  make_trapped_call();

  const pid_t pid = fork();
  if (pid == 0) {
    add_rule(SYS_getgid, SECCOMP_RET_KILL_PROCESS);
    syscall(SYS_getgid);
    _exit(0);
  }
  report_child("kill rule", pid);

  const int denied[] = {SYS_open, SYS_openat, SYS_mmap, SYS_mprotect};
  for (size_t i = 0; i < sizeof denied / sizeof *denied; i++) {
    add_rule(denied[i], SECCOMP_RET_ERRNO | EPERM);
  }
  printf("open denied: %d\n", fopen("/dev/null", "r") == NULL && errno == EPERM);
  printf("new code still runs: %.3e\n", strtod("12345.678", NULL));
}
