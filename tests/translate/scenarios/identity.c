// What a program can see of itself, and its own seccomp filters.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "scenario.h"

static void show_file(const char* path) {
  char text[4096];
  const ssize_t size = read(open(path, O_RDONLY), text, sizeof text);
  CHECK(size > 0 && write(1, text, size) == size);
}

SCENARIO(title_and_name) {
  show_file("/proc/self/comm");
  memset(arguments[-1], 'x', 5);
  show_file("/proc/self/cmdline");
  prctl(PR_SET_NAME, "renamed");
  show_file("/proc/thread-self/comm");
}

static void show_link(int directory, const char* path) {
  char target[4096] = "";
  struct stat link, file;
  CHECK(readlinkat(directory, path, target, sizeof target) > 0);
  CHECK(fstatat(directory, path, &file, 0) == 0);
  CHECK(fstatat(directory, path, &link, AT_SYMLINK_NOFOLLOW) == 0);
  printf("%s %ld %o\n", target, file.st_size, link.st_mode);
}

SCENARIO(links_to_the_program) {
  show_link(AT_FDCWD, "/proc/self/exe");
  show_link(AT_FDCWD, "/proc/thread-self/exe");
  show_link(open("/proc/self", O_PATH), "exe");
  char path[64];
  sprintf(path, "/proc/%d/exe", getpid());
  IN_CHILD("child", show_link(AT_FDCWD, path));
}

SCENARIO(break_follows_the_data) {
  extern char end;
  char* start = sbrk(0);
  SHOW(start >= &end);
  SHOW(sbrk(64 << 20) == start);
  start[(64 << 20) - 1] = 1;
  SHOW(brk(start));
}

static void add_filter(int number, unsigned verdict, unsigned otherwise) {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)),
                               BPF_JUMP(BPF_JMP | BPF_JEQ, number, 0, 1),
                               BPF_STMT(BPF_RET, verdict), BPF_STMT(BPF_RET, otherwise)};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static void forbid(int number, unsigned verdict) { add_filter(number, verdict, SECCOMP_RET_ALLOW); }

// Under a container's filter the mode is refused, natively too.
SCENARIO(strict_mode) {
  IN_CHILD("obeys", SHOW(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)), syscall(SYS_exit, 3));
  IN_CHILD("disobeys", prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT), getppid());
  IN_CHILD("exits its group", prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
}

SCENARIO(filter_judges_what_the_runtime_emulates) {
  stack_t stack;
  struct sigaction action;
  sigset_t set;
  const unsigned refusal = SECCOMP_RET_ERRNO | EXDEV;
  IN_CHILD("sigaltstack", forbid(SYS_sigaltstack, refusal), SHOW(sigaltstack(NULL, &stack)));
  IN_CHILD("sigaction", forbid(SYS_rt_sigaction, refusal), SHOW(sigaction(SIGINT, NULL, &action)));
  IN_CHILD("sigprocmask", forbid(SYS_rt_sigprocmask, refusal), SHOW(sigprocmask(0, NULL, &set)));
  IN_CHILD("execve", forbid(SYS_execve, refusal), SHOW(execl(self, self, NULL)));
  IN_CHILD("fork", forbid(SYS_clone, refusal), SHOW(fork()));
  IN_CHILD("exit_group", forbid(SYS_exit_group, SECCOMP_RET_KILL_PROCESS));
  IN_CHILD("exit instead", forbid(SYS_exit_group, refusal), SHOW(syscall(SYS_exit_group, 1)),
           syscall(SYS_exit, 2));
  IN_CHILD("only exit", add_filter(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS));
}

static void* map_and_be_killed(void* unused) {
  forbid(SYS_mmap, SECCOMP_RET_KILL_THREAD);
  return map_pages(1, kAnyAccess);
}

SCENARIO(filter_kills_one_thread) {
  join(start_thread(map_and_be_killed, NULL));
  SHOW(map_pages(1, kAnyAccess) != NULL);
}

UNLISTED(show_parent_call) { SHOW(syscall(SYS_getppid) < 0); }

UNLISTED(exec_under_a_harmless_filter) {
  forbid(SYS_getppid, SECCOMP_RET_ERRNO | EXDEV);
  exec_scenario("show_parent_call");
}

UNLISTED(exec_under_a_hostile_filter) {
  forbid(SYS_sigaltstack, SECCOMP_RET_KILL_PROCESS);
  exec_scenario("show_parent_call");
}

UNLISTED(show_randomness) {
  uint64_t drawn = 0;
  CHECK(getrandom(&drawn, sizeof drawn, 0) == sizeof drawn);
  printf("%lx %lx %p %p %p\n", *(uint64_t*)getauxval(AT_RANDOM), drawn, (void*)&drawn, malloc(1),
         (void*)show_file);
}

static long per_cpu[2];
static long seven(void) { return 7; }

// A compiler gives __seg_gs variables such operands.
SCENARIO(gs_with_rip_relative_operands) {
  enum { kSetGs = 0x1001 };
  static long (*functions[2])(void) = {NULL, seven};
  CHECK(syscall(SYS_arch_prctl, kSetGs, sizeof(long)) == 0);
  long loaded = 0;
  __asm__ volatile("movq $5, %%gs:%1; add %%rcx, %%gs:%1; mov %%gs:%1, %%r11; mov %%r11, %0"
                   : "=r"(loaded), "+m"(per_cpu[0])
                   : "c"(30L)
                   : "r11", "memory", "cc");
  printf("%ld %ld %ld\n", loaded, per_cpu[0], per_cpu[1]);
  __asm__ volatile("sub $128, %%rsp; call *%%gs:%1; add $128, %%rsp"
                   : "=a"(loaded)
                   : "m"(functions[0])
                   : "cc");
  SHOW(loaded);
}

SCENARIO(popular_fixed_addresses) {
  for (uintptr_t address = 0x10000; address <= 0x100000000; address *= 2) {
    SHOW(mmap((void*)address, kPage, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
              -1, 0));
  }
}

UNLISTED(report_exec) { puts("executed"); }

UNLISTED(exec_after_denying_write_and_execute) {
  enum { kSetMdwe = 65 };
  if (prctl(kSetMdwe, 1, 0, 0, 0) != 0) exit(77);
  SHOW(mmap(NULL, kPage, kAnyAccess, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
  exec_scenario("report_exec");
}

static void announce(int signal, siginfo_t* info, void* context) {
  stack_t stack;
  sigaltstack(NULL, &stack);
  printf("signal %d, stack flags %d\n", signal, stack.ss_flags);
}

// With an argument, it has a second thread.
UNLISTED(far_return) {
  if (arguments[0] != NULL) start_thread(sleep_for_ever, NULL);
  sigaltstack(&(stack_t){map_pages(16, kReadWrite), 0, 16 * kPage}, NULL);
  handle(SIGUSR1, announce, SA_ONSTACK);
  sigset_t set;
  sigfillset(&set);
  sigprocmask(SIG_BLOCK, &set, NULL);
  raise(SIGUSR1);
  double kept = 2.5;
  __asm__ volatile("push $0x33; lea 1f(%%rip), %%rax; push %%rax; lretq; 1:" : "+x"(kept)::"rax");
  printf("%g\n", kept);
  sigprocmask(SIG_UNBLOCK, &set, NULL);
}
