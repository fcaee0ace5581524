// A program to measure: `subject MODE [ARGUMENT...]`. See the table at the end.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void say(const char* line) {
  puts(line);
  fflush(stdout);
}

static cpu_set_t allowed_cpus;
static int migrating;

static void move_to_next_cpu(void) {
  int cpu = sched_getcpu();
  do {
    cpu = (cpu + 1) % CPU_SETSIZE;
  } while (!CPU_ISSET(cpu, &allowed_cpus));
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
}

// Takes exactly `count` page faults.
static void* fault(void* count) {
  char* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (intptr_t left = (intptr_t)count; left > 0; --left) {
    *(volatile char*)page = 1;
    madvise(page, 4096, MADV_DONTNEED);
    if (migrating && left % 173 == 0) move_to_next_cpu();
  }
  munmap(page, 4096);
  return NULL;
}

static int faults(char** arguments) {
  fault((void*)atol(arguments[0]));
  say("done");
  return 0;
}

// The same while our parent, which should be emptying the ring, is stopped.
static int faults_unwatched(char** arguments) {
  const pid_t tool = getppid();
  kill(tool, SIGSTOP);
  fault((void*)atol(arguments[0]));
  return kill(tool, SIGCONT);
}

// Threads that run at once, one for each number of faults.
static int threads(char** arguments) {
  pthread_t started[16];
  int count = 0;
  for (; arguments[count] != NULL; ++count) {
    pthread_create(&started[count], NULL, fault, (void*)atol(arguments[count]));
  }
  while (count > 0) pthread_join(started[--count], NULL);
  return 0;
}

// The same, with each moving from CPU to CPU.
static int migrate(char** arguments) {
  migrating = sched_getaffinity(0, sizeof allowed_cpus, &allowed_cpus) == 0;
  return threads(arguments);
}

// This many children, one after another, each with this many faults.
static int children(char** arguments) {
  for (long left = atol(arguments[0]); left > 0; --left) {
    if (fork() == 0) _exit(fault((void*)atol(arguments[1])) != NULL);
    wait(NULL);
  }
  return 0;
}

// Short threads, one after another.
static int churn(char** arguments) {
  for (long left = atol(arguments[0]); left > 0; --left) threads((char*[]){"1", NULL});
  return 0;
}

// One thread and one child, each with this many faults.
static int family(char** arguments) {
  if (fork() == 0) _exit(fault((void*)atol(arguments[0])) != NULL);
  wait(NULL);
  return threads(arguments);
}

static void* execute(void* arguments) {
  execv(*(char**)arguments, arguments);
  abort();
}

static int exec_from_thread(char** arguments) {
  pthread_t thread;
  pthread_create(&thread, NULL, execute, arguments);
  return pthread_join(thread, NULL) + 1;
}

// Runs until the file exists.
static int until(char** arguments) {
  say("ready");
  while (access(arguments[0], F_OK) != 0) usleep(1000);
  say("done");
  return 0;
}

// Once the first file exists, starts threads as above; then runs until the second does.
static int threads_between(char** arguments) {
  until(arguments);
  threads(arguments + 2);
  say("joined");
  return until(arguments + 1);
}

static void command(char** fifos, const char* line) {
  const int commands = open(fifos[0], O_WRONLY);
  const int acks = open(fifos[1], O_RDONLY);
  char ack[5];
  if (write(commands, line, strlen(line)) < 0 || read(acks, ack, sizeof ack) != sizeof ack) abort();
  if (strcmp(ack, "ack\n") != 0) abort();
  close(commands);
  close(acks);
}

// Takes this many faults twice with counting on, and three times with it off.
static int controlled(char** arguments) {
  for (int stretch = 0; stretch < 5; ++stretch) {
    if (stretch != 0) command(arguments, stretch % 2 == 1 ? "enable\n" : "disable\n");
    fault((void*)atol(arguments[2]));
  }
  return 0;
}

// Writes to the first of eight words once in each turn, to the second twice, and so on.
static int writes(char** arguments) {
  static volatile uint64_t words[8];
  printf("%p\n", (void*)words);
  for (long left = atol(arguments[0]); left > 0; --left) {
    for (int word = 0; word < 8; ++word) {
      for (int again = 0; again <= word; ++again) words[word] = 1;
    }
  }
  return 0;
}

// `turns` of a loop of two instructions.
static void count_down(long turns) {
#ifdef __x86_64__
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#else
  __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

static int loop(char** arguments) {
  count_down(atol(arguments[0]));
  return 0;
}

static volatile sig_atomic_t received;
static void receive(int number) { received += number != 0; }

static void reload_flags(void) {
#ifdef __x86_64__
  __asm__ volatile("lea -128(%%rsp), %%rsp; pushf; popf; lea 128(%%rsp), %%rsp" : : : "cc");
#endif
}

// Sets the trap flag for four instructions, and takes their signals off `received`.
static void step_self(void) {
#ifdef __x86_64__
  sigset_t trap;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  sigprocmask(SIG_UNBLOCK, &trap, NULL);
  __asm__ volatile(
      "lea -128(%%rsp), %%rsp; pushf; orq $0x100, (%%rsp); popf;"
      "nop; pushf; andq $~0x100, (%%rsp); popf; lea 128(%%rsp), %%rsp"
      :
      :
      : "cc", "memory");
  sigprocmask(SIG_BLOCK, &trap, NULL);
  received -= 4;
#endif
}

// Reloads its flags until the file exists, and exits 7.
static int flags(char** arguments) {
  say("ready");
  while (access(arguments[0], F_OK) != 0) reload_flags();
  say("done");
  return 7;
}

// Does what careless single-stepping would break, until the file exists. Exits 7 if all is well.
static int fragile(char** arguments) {
  signal(SIGTRAP, receive);
  signal(SIGUSR1, receive);
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGUSR1);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  say("ready");
  for (int turn = 1; access(arguments[0], F_OK) != 0; ++turn) {
    for (int again = 0; again < 4; ++again) {
      count_down(turn % 64 + 1);
      reload_flags();
    }
    step_self();
    raise(SIGUSR1);
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    if (received != turn || !sigismember(&mask, SIGTRAP)) return 1;
    if (signal(SIGTRAP, receive) != receive) return 2;
  }
  say("done");
  return 7;
}

static int daemon_until(char** arguments) { return fork() == 0 ? until(arguments) : 0; }

// Waits for a signal, then long enough for a second one to show, and exits with their number.
static int count_signals(char** arguments) {
  signal(atoi(arguments[0]), receive);
  say("ready");
  while (received == 0) usleep(1000);
  usleep(200000);
  return received;
}

// Natively, the end of a child does not interrupt epoll_wait.
static int ignore_child(char** arguments) {
  if (fork() == 0) _exit(usleep(50000));
  struct epoll_event event;
  return epoll_wait(epoll_create1(0), &event, 1, atoi(arguments[0])) != 0;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

// Each wait times out, and not early, while an ignored signal comes more often than its timeout.
static int wait_among_signals(char** arguments) {
  const struct timeval timeout = {0, 300000};
  const struct timeval period = {0, atoi(arguments[0]) * 1000};
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  const int poller = epoll_create1(0);
  sigset_t never;
  sigemptyset(&never);
  sigaddset(&never, SIGUSR2);
  const pid_t parent = getpid();
  const pid_t sender = fork();
  while (sender == 0) {
    if (usleep(period.tv_usec) != 0 || kill(parent, SIGWINCH) != 0) _exit(0);
  }
  int failed = 0;
  for (int wait = 1; wait <= 4 && failed == 0; ++wait) {
    struct epoll_event event;
    const double start = seconds_now();
    const int result = wait <= 2   ? epoll_wait(poller, &event, 1, 300)
                       : wait == 3 ? sigtimedwait(&never, NULL, &(struct timespec){0, 300000000})
                                   : (int)recv(pair[0], &event, 1, 0);
    const int timed_out = wait <= 2 ? result == 0 : result == -1 && errno == EAGAIN;
    if (!timed_out || seconds_now() - start < 0.29) failed = wait;
  }
  kill(sender, SIGKILL);
  waitpid(sender, NULL, 0);
  return failed;
}

// Its daemon begins its work only when the command is gone.
static int daemon_faults(char** arguments) {
  const pid_t command = getpid();
  if (fork() != 0) return 3;
  setsid();
  if (fork() != 0) return 0;
  while (kill(command, 0) == 0) usleep(1000);
  return faults(arguments);
}

static int show_identity(char** arguments) {
  printf("%d %s %s\n", geteuid(), arguments[0], getenv("PATH"));
  return 0;
}

static int stop_and_go(char** arguments) {
  const pid_t child = fork();
  if (child == 0) _exit(raise(SIGSTOP) + atoi(arguments[0]));
  int status = 0;
  if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return 1;
  kill(child, SIGCONT);
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

static int as_nobody(char** arguments) {
  if (setgroups(0, NULL) != 0 || setgid(65534) != 0 || setuid(65534) != 0) return 1;
  return execute(arguments) != NULL;
}

// Runs a command under a seccomp filter that refuses one system call.
static int denying(char** arguments) {
  const int number = strcmp(arguments[0], "ptrace") == 0 ? SYS_ptrace : SYS_perf_event_open;
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof code / sizeof *code, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) return 1;
  return execute(arguments + 1) != NULL;
}

static volatile int handled;

static void spin_in_handler(int number) {
  for (volatile int turn = 0; turn < 3000000; turn = turn + 1) continue;
  handled = handled + (number == SIGUSR1);
}

// Ends after five of SIGUSR1, each of which takes milliseconds.
static int slow_handler(char** arguments) {
  signal(SIGUSR1, spin_in_handler);
  while (handled < 5) continue;
  signal(SIGUSR1, SIG_IGN);
  return arguments[0] != NULL;
}

static int rename_self(char** arguments) { return prctl(PR_SET_NAME, arguments[0]); }

static int show_randomness(char** arguments) {
  uint64_t bytes = 0;
  if (getrandom(&bytes, sizeof bytes, 0) != sizeof bytes) return 1;
  printf("%p %p %lx\n%lx\n", (void*)arguments, (void*)&bytes, *(uint64_t*)getauxval(AT_RANDOM),
         bytes);
  return 0;
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    int (*run)(char** arguments);
  } modes[] = {
      {"faults", faults},
      {"faults-unwatched", faults_unwatched},
      {"threads", threads},
      {"migrate", migrate},
      {"children", children},
      {"threads-between", threads_between},
      {"controlled", controlled},
      {"writes", writes},
      {"loop", loop},
      {"flags", flags},
      {"fragile", fragile},
      {"as-nobody", as_nobody},
      {"denying", denying},
      {"churn", churn},
      {"family", family},
      {"exec-from-thread", exec_from_thread},
      {"until", until},
      {"daemon-until", daemon_until},
      {"count-signals", count_signals},
      {"ignore-child", ignore_child},
      {"wait-among-signals", wait_among_signals},
      {"daemon-faults", daemon_faults},
      {"show-identity", show_identity},
      {"stop-and-go", stop_and_go},
      {"slow-handler", slow_handler},
      {"rename", rename_self},
      {"show-randomness", show_randomness},
  };
  for (size_t at = 0; argc > 1 && at < sizeof modes / sizeof *modes; ++at) {
    if (strcmp(argv[1], modes[at].name) == 0) return modes[at].run(argv + 2);
  }
  return 2;
}
