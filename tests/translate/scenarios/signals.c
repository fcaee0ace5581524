#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <ucontext.h>
#include <x86intrin.h>

#include "scenario.h"

enum { kTrapFlag = 1 << 8, kAlignmentFlag = 1 << 18 };

static greg_t* registers_of(void* context) { return ((ucontext_t*)context)->uc_mcontext.gregs; }

static sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

static void start_timer(long microseconds) {
  setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static sigjmp_buf escape;
static uint8_t* code;

// Addresses elsewhere differ from run to run.
static long place_of(uint64_t address) {
  const long offset = address - (uint64_t)code;
  return address == 0 ? -1 : labs(offset) < 2 * kPage ? offset : -2;
}

static void describe_and_escape(int signal, siginfo_t* info, void* context) {
  __writeeflags(__readeflags() & ~kAlignmentFlag);
  const greg_t* registers = registers_of(context);
  printf("signal %d code %d trap %lld error %lld rip %ld address %ld\n", signal, info->si_code,
         registers[REG_TRAPNO], registers[REG_ERR] & ~1, place_of(registers[REG_RIP]),
         place_of((uint64_t)info->si_addr));
  siglongjmp(escape, 1);
}

// The bytes end with their page, and the next one cannot be touched.
#define RUN(bytes) run_bytes(#bytes, bytes, sizeof bytes - 1)
static void run_bytes(const char* label, const char* bytes, size_t size) {
  uint8_t* pages = map_pages(2, kAnyAccess);
  mprotect(pages + kPage, kPage, PROT_NONE);
  code = memcpy(pages + kPage - size, bytes, size);
  printf("%s: ", label);
  if (sigsetjmp(escape, 1) == 0) ((void (*)(void))code)();
}

SCENARIO(every_kind_of_fault) {
  const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  for (int at = 0; at < 5; ++at) handle(signals[at], describe_and_escape, 0);
  RUN("\x90\x0f\x0b");                  // ud2
  RUN("\x90\x06\x90");                  // Not an instruction.
  RUN("\x90\xf0\x90\x90");              // lock nop
  RUN("\x90\xcc\x90");                  // int3
  RUN("\x90\xcd\x03\x90");              // int 3
  RUN("\x90\xf1\x90");                  // int1
  RUN("\x90\xcd\x04\x90");              // int 4
  RUN("\x90\xcd\x21\x90");              // int 0x21
  RUN("\x90\xf4");                      // hlt
  RUN("\x90\xfa");                      // cli
  RUN("\x90\xec");                      // in al, dx
  RUN("\x90\x0f\x20\xc0");              // mov rax, cr0
  RUN("\x90\x0f\x07");                  // sysret
  RUN("\x90\x0f\x01\xf8");              // swapgs
  RUN("\x31\xc9\xf7\xf1");              // Division by zero.
  RUN("\x90\x0f\x28\x04\x24");          // movaps from a misaligned address.
  RUN("\x90\x8b\x05\x10\x00\x00\x00");  // A rip-relative load.
  RUN("\x90\x89\x05\x10\x00\x00\x00");  // A store.
  RUN("\x90\xff\x25\x10\x00\x00\x00");  // A jump through memory.
  RUN("\x90\x90");                      // Off the end of the page.
  RUN("\x90\xb8\x01\x02");              // An instruction that reaches over it.
  RUN("\x31\xc0\xff\xd0");              // A call to 0.
  RUN("\x48\xa1\0\0\0\0\0\0\0\x80");    // A load from a non-canonical address.
  RUN("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x90\xc3");  // Too long.
  // The alignment flag is set; nop; nop; a misaligned load.
  RUN("\x9c\x81\x0c\x24\0\0\4\0\x9d\x90\x90\x8b\x44\x24\x01\x0f\x0b");
  // Division by zero is unmasked in MXCSR, and then made.
  RUN("\x68\x80\x1d\0\0\x0f\xae\x14\x24\x0f\x57\xc0\xf3\x0f\x2a\xcc\xf3\x0f\x5e\xc8\x0f\x0b");

  const int empty = memfd_create("empty", 0);
  code = mmap(NULL, kPage, PROT_READ | PROT_EXEC, MAP_PRIVATE, empty, 0);
  if (sigsetjmp(escape, 1) == 0) SHOW(*(volatile uint8_t*)code);
  if (sigsetjmp(escape, 1) == 0) ((void (*)(void))code)();
  code = map_pages(1, kReadWrite);
  if (sigsetjmp(escape, 1) == 0) ((void (*)(void))code)();
}

static atomic_int arrived;

static void count_arrival(int signal, siginfo_t* info, void* context) { ++arrived; }

// HotSpot flips the flag from generated code, to tell a 386 from a 486.
SCENARIO(alignment_flag_in_generated_code) {
  // The flag is set; a long loop at an odd address; it is cleared; ret.
  const char bytes[] =
      "\x9c\x81\x0c\x24\0\0\4\0\x9d\xb9\xe8\x03\0\0\x90\xff\xc9\x75\xfb"
      "\x9c\x81\x34\x24\0\0\4\0\x9d\xc3";
  void (*run)(void) = memcpy(map_pages(1, kAnyAccess) + 1, bytes, sizeof bytes);
  handle(SIGALRM, count_arrival, 0);
  start_timer(1000);
  while (arrived < 5) run();
  puts("done");
}

static long steps[64];
static int step_count;
extern const char stepped_code[];

static void note_step(int signal, siginfo_t* info, void* context) {
  CHECK(info->si_code == TRAP_TRACE && (greg_t)info->si_addr == registers_of(context)[REG_RIP]);
  steps[step_count++] = (const char*)info->si_addr - stepped_code;
}

SCENARIO(trap_flag) {
  handle(SIGTRAP, note_step, 0);
  char buffer[4];
  char* to = buffer;
  long pushed;
  __asm__ volatile(
      "lea -128(%%rsp), %%rsp; pushf; orl $256, (%%rsp); popf\n"
      "stepped_code: nop; mov $2, %%ecx; 1: call 2f; loop 1b; jmp 3f; 2: ret\n"
      "3: lea 4f(%%rip), %%rax; jmp *%%rax; 4: mov $1, %%ecx; rep stosb\n"
      "mov $39, %%eax; syscall; nop; pushf; mov (%%rsp), %0; andl $~256, (%%rsp); popf; nop\n"
      "lea 128(%%rsp), %%rsp"
      : "=&d"(pushed), "+D"(to)::"rax", "rcx", "r11", "memory", "cc");
  for (int at = 0; at < step_count; ++at) printf("%ld ", steps[at]);
  SHOW(pushed & kTrapFlag);
}

static void print_value(int signal, siginfo_t* info, void* context) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  printf("signal %d value %d mask %lx saved %lx\n", signal, info->si_value.sival_int,
         blocked.__val[0], ((ucontext_t*)context)->uc_sigmask.__val[0]);
}

SCENARIO(order_of_queued_signals) {
  const int signals[] = {SIGRTMIN + 1, SIGUSR2,  SIGRTMIN, SIGSEGV,
                         SIGUSR1,      SIGRTMIN, SIGUSR1,  SIGILL};
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  for (int at = 0; at < 8; ++at) {
    handle(signals[at], print_value, 0);
    sigqueue(getpid(), signals[at], (union sigval){at});
  }
  sigprocmask(SIG_UNBLOCK, &all, NULL);
}

SCENARIO(waiting_with_another_mask) {
  const int signals[] = {SIGUSR1, SIGSEGV};
  for (int at = 0; at < 2; ++at) {
    const int signal = signals[at];
    sigset_t set = only(signal), other = only(SIGHUP);
    handle(signal, print_value, SA_RESTART);
    sigprocmask(SIG_SETMASK, &set, NULL);
    raise(signal);
    SHOW(sigsuspend(&other) == -1 && errno == EINTR);
    raise(signal);
    SHOW(ppoll(NULL, 0, NULL, &other) == -1 && errno == EINTR);
    raise(signal);
    SHOW(sigwaitinfo(&set, NULL));
    kill(getpid(), signal);
    struct signalfd_siginfo info;
    SHOW(read(signalfd(-1, &set, 0), &info, sizeof info) > 0 ? info.ssi_signo : 0);
  }
}

SCENARIO(one_shot_and_blocked_faults) {
  IN_CHILD("one shot", handle(SIGUSR1, print_value, SA_RESETHAND | SA_NODEFER), raise(SIGUSR1),
           raise(SIGUSR1));
  IN_CHILD("ignored", signal(SIGILL, SIG_IGN), raise(SIGILL), puts("alive"), __builtin_trap());
  const sigset_t set = only(SIGILL);
  IN_CHILD("blocked", handle(SIGILL, print_value, 0), sigprocmask(SIG_BLOCK, &set, NULL),
           __builtin_trap());
  IN_CHILD("no stack", handle(SIGILL, print_value, 0); __asm__("xor %esp, %esp; ud2"));
  IN_CHILD("bad frame", __asm__("xor %esp, %esp; mov $15, %eax; syscall"));
}

static void wait_through(int signal) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  const pid_t waiter = getpid();
  if (fork() == 0) {
    usleep(50000);
    kill(waiter, signal);
    usleep(50000);
    _exit(write(ends[1], "x", 1) != 1);
  }
  SHOW(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1));
}

SCENARIO(unwanted_fault_signals_end_no_wait) {
  IN_CHILD("ignored", signal(SIGSEGV, SIG_IGN), wait_through(SIGSEGV));
  const sigset_t set = only(SIGSEGV);
  IN_CHILD("blocked", sigprocmask(SIG_BLOCK, &set, NULL), wait_through(SIGSEGV),
           join(start_thread((void* (*)(void*))getpid, NULL)));
}

static void* kill_own_process(void* unused) {
  kill(getpid(), SIGTERM);
  _exit(1);
  return unused;
}

SCENARIO(fatal_signal_from_another_thread) {
  for (int round = 0; round < 20; ++round) {
    IN_CHILD("killed", join(start_thread(kill_own_process, NULL)));
  }
}

static ucontext_t contexts[2];
static volatile long turns[2];
static volatile int current;

static void switch_context(int signal, siginfo_t* info, void* context) {
  current = !current;
  ++arrived;
  swapcontext(&contexts[!current], &contexts[current]);
}

static void count_for_ever(void) {
  for (;;) ++turns[1];
}

SCENARIO(preemptive_coroutines) {
  getcontext(&contexts[1]);
  contexts[1].uc_stack = (stack_t){map_pages(64, kReadWrite), 0, 64 * kPage};
  makecontext(&contexts[1], count_for_ever, 0);
  handle(SIGALRM, switch_context, 0);
  start_timer(1000);
  while (arrived < 20 || turns[1] == 0) ++turns[0];
  start_timer(0);
  puts("both ran");
}

static void edit_vectors(int signal, siginfo_t* info, void* context) {
  struct _libc_fpstate* state = ((ucontext_t*)context)->uc_mcontext.fpregs;
  printf("saved %x %x, ours %x\n", state->_xmm[3].element[0], state->mxcsr, _mm_getcsr());
  state->_xmm[3].element[0] = 77;
  registers_of(context)[REG_R11] += 1;
  registers_of(context)[REG_R10] += 2;
  registers_of(context)[REG_EFL] |= 1;
}

SCENARIO(handler_edits_registers) {
  handle(SIGTRAP, edit_vectors, 0);
  _mm_setcsr(0x7f80);
  long vector, sum;
  __asm__ volatile(
      "mov $5, %%r11d; mov $50, %%r10d; movq %%r11, %%xmm3; clc; int3\n"
      "movq %%xmm3, %0; adc %%r10, %%r11; mov %%r11, %1"
      : "=r"(vector), "=r"(sum)::"r10", "r11", "xmm3", "cc", "memory");
  printf("%ld %ld %x\n", vector, sum, _mm_getcsr());
}

SCENARIO(stop_and_continue) {
  atomic_int* started = mmap(NULL, kPage, kReadWrite, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);
    signal(SIGTSTP, SIG_DFL);
    start_thread(spin_for_ever, started);
    sleep_for_ever(NULL);
  }
  while (*started == 0) sched_yield();
  for (int round = 0; round < 4; ++round) {
    int status;
    kill(child, round % 2 ? SIGSTOP : SIGTSTP);
    SHOW(waitpid(child, &status, WUNTRACED) == child ? status : -1);
    kill(child, SIGCONT);
    SHOW(waitpid(child, &status, WCONTINUED) == child ? status : -1);
  }
  kill(child, SIGQUIT);
  report_child("child", child);
}

// Without the kernel's 32-bit interface, it dies of SIGSEGV instead.
SCENARIO(signal_during_int_0x80) {
  enum { kPause = 29 };
  IN_CHILD("paused", start_timer(20000); __asm__ volatile("int $0x80" ::"a"(kPause)));
}

static void* bounce(void* unused) {
  while (arrived < 2000) getppid();
  return unused;
}

SCENARIO(no_queued_signal_is_lost) {
  handle(SIGRTMIN, count_arrival, 0);
  const pthread_t threads[] = {start_thread(bounce, NULL), start_thread(bounce, NULL)};
  for (int sent = 0; sent < 2000;) sent += sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0;
  join(threads[0]);
  join(threads[1]);
  SHOW(arrived);
}

// Without AMX, both requests fail.
SCENARIO(amx_needs_a_large_signal_stack) {
  enum { kRequestComponent = 0x1023, kTileData = 18 };
  for (size_t pages = 2; pages <= 8; pages *= 4) {
    SHOW(sigaltstack(&(stack_t){map_pages(pages, kReadWrite), 0, pages * kPage}, NULL));
    SHOW(syscall(SYS_arch_prctl, kRequestComponent, kTileData) == 0 ? 0 : errno);
  }
  SHOW(sigaltstack(&(stack_t){map_pages(1, kReadWrite), 0, kPage}, NULL));
}
