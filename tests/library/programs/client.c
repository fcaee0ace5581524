// Uses the library as argv[1] says, and prints what it finds.
#define _GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <perfslice/perfslice.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

// 1 + 2 * turns instructions, of which `turns` are branches.
#ifdef __x86_64__
#define LOOP(turns) __asm__ volatile("mov $" #turns ", %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx", "cc")
#define TURNS_LEFT(machine) (machine).gregs[REG_RCX]
#else
#define LOOP(turns) \
  __asm__ volatile("ldr x9, =" #turns "; 1: subs x9, x9, 1; b.ne 1b" ::: "x9", "cc")
#define TURNS_LEFT(machine) (machine).regs[9]
#endif

static const char* events;

static int checked(int result) {
  if (result >= 0) return result;
  printf("%s: %s\n", strerrorname_np(-result), perfslice_error());
  exit(1);
}

static perfslice_counters* opened(void) {
  perfslice_counters* counters;
  checked(perfslice_open(&counters, events));
  return counters;
}

static void show(const char* label, perfslice_counters* counters) {
  perfslice_value values[8];
  const int size = perfslice_read(counters, values, 8);
  printf("%s", label);
  if (size < 0) printf(" %s", strerrorname_np(-size));
  for (int at = 0; at < size; ++at) printf(" %" PRIu64, values[at].count);
  printf("\n");
}

static __attribute__((noinline)) void touch(size_t pages) {
  volatile char* memory =
      mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, pages * 4096, MADV_NOHUGEPAGE);
  for (size_t page = 0; page < pages; ++page) memory[page * 4096] = 1;
}

static void names(void) {
  perfslice_counters* counters = opened();
  perfslice_value values[8];
  perfslice_start(counters);
  LOOP(100000);
  perfslice_stop(counters);
  const int size = checked(perfslice_read(counters, values, 8));
  for (int at = 0; at < size; ++at) {
    printf("%s %s\n", values[at].name, perfslice_origin_name(values[at].origin));
  }
  checked(perfslice_close(counters));
}

static void regions(void) {
  perfslice_counters* outer = opened();
  perfslice_counters* inner = opened();
  perfslice_start(outer);
  perfslice_stop(outer);
  show("empty", outer);

  perfslice_start(outer);
  LOOP(1000);
  perfslice_stop(outer);
  show("loop", outer);

  perfslice_resume(outer);
  LOOP(10);
  perfslice_stop(outer);
  show("resumed", outer);

  perfslice_start(outer);
  LOOP(100);
  perfslice_region_begin("inner");
  perfslice_start(inner);
  LOOP(200);
  perfslice_mark("mark");
  PERFSLICE_UNCOUNTED(LOOP(5000));
  perfslice_stop(inner);
  perfslice_region_end();
  perfslice_stop(outer);
  show("outer", outer);
  show("inner", inner);
  checked(perfslice_close(inner));
  checked(perfslice_close(outer));
}

static void faults(void) {
  perfslice_counters* counters = opened();
  touch(1);
  perfslice_start(counters);
  touch(100);
  perfslice_stop(counters);
  touch(50);
  show("touched", counters);
  checked(perfslice_close(counters));
}

static void* count_own_loop(void* unused) {
  perfslice_counters* counters = opened();
  perfslice_start(counters);
  LOOP(300000);
  perfslice_stop(counters);
  return unused != NULL ? unused : counters;
}

static void threads(void) {
  pthread_t threads[3];
  for (int at = 0; at < 3; ++at) pthread_create(&threads[at], NULL, count_own_loop, NULL);
  for (int at = 0; at < 3; ++at) {
    void* counters;
    pthread_join(threads[at], &counters);
    show("thread", counters);
    checked(perfslice_close(counters));
  }
}

static void* misuse(void* counters) {
  show("read", counters);
  printf("close %s\n", strerrorname_np(-perfslice_close(counters)));
  return NULL;
}

// Neither another thread nor a child may disturb running counters.
static void strangers(void) {
  perfslice_counters* counters = opened();
  perfslice_start(counters);
  pthread_t thread;
  pthread_create(&thread, NULL, misuse, counters);
  pthread_join(thread, NULL);
  fflush(stdout);
  if (fork() == 0) {
    perfslice_stop(counters);
    show("child", counters);
    exit(checked(perfslice_close(counters)));
  }
  wait(NULL);
  touch(1000);
  perfslice_stop(counters);
  show("parent", counters);
  perfslice_start(NULL);
  show("null", NULL);
  checked(perfslice_close(counters));
}

static volatile int calls;
static uint64_t seen[100];
static int alarm_number;

static void note(uint64_t count, uintptr_t address, void* last_call) {
  (void)address;
  if (calls < 100) seen[calls++] = count;
  LOOP(3000);
  if (calls == (intptr_t)last_call) perfslice_cancel(alarm_number);
}

static void show_calls(const char* label) {
  printf("%s", label);
  for (int call = 0; call < calls; ++call) printf(" %" PRIu64, seen[call]);
  printf("\n");
  calls = 0;
}

static void work(void) {
  strstr(events, "faults") != NULL ? touch(1050) : ({ LOOP(525000); });
}

static void callbacks(void) {
  const uint64_t period = strstr(events, "faults") != NULL ? 200 : 200000;
  checked(perfslice_call_after(period, events, PERFSLICE_ONCE, note, NULL));
  work();
  show_calls("once");
  alarm_number = checked(perfslice_call_after(period, events, PERFSLICE_REPEAT, note, NULL));
  work();
  perfslice_cancel(alarm_number);
  show_calls("repeated");
  alarm_number = checked(perfslice_call_after(period, events, PERFSLICE_REPEAT, note, (void*)2));
  work();
  show_calls("cancelled");
  PERFSLICE_UNCOUNTED(for (int at = 0; at < 4; ++at) {
    checked(perfslice_call_after(period, events, PERFSLICE_ONCE, note, NULL));
  });
  work();
  show_calls("together");
}

static void note_turns(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  if (calls < 100) seen[calls++] = TURNS_LEFT(((ucontext_t*)context)->uc_mcontext);
}

static void signals(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = note_turns, .sa_flags = SA_SIGINFO}, NULL);
  // More than a thread may have at once.
  for (int round = 0; round < 6; ++round) {
    PERFSLICE_UNCOUNTED(checked(perfslice_signal_after(200001, events, PERFSLICE_ONCE, SIGUSR1)));
    LOOP(500000);
  }
  show_calls("turns");
}

static void signals_at_faults(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = note_turns, .sa_flags = SA_SIGINFO}, NULL);
  checked(perfslice_signal_after(200, events, PERFSLICE_REPEAT, SIGUSR1));
  touch(1050);
  printf("%d\n", calls);
}

static void refusals(void) {
  const int results[] = {perfslice_call_after(0, events, PERFSLICE_ONCE, note, NULL),
                         perfslice_call_after(9, events, PERFSLICE_ONCE, NULL, NULL),
                         perfslice_call_after(9, "faults,task-clock", PERFSLICE_ONCE, note, NULL),
                         perfslice_signal_after(9, events, 7, SIGUSR1),
                         perfslice_signal_after(9, events, PERFSLICE_ONCE, 0)};
  for (int at = 0; at < 5; ++at) printf("%s ", strerrorname_np(-results[at]));
  for (int at = 0; at < 5; ++at) {
    checked(perfslice_call_after(1000000000, events, PERFSLICE_ONCE, note, NULL));
  }
}

static void* touch_in_region(void* name) {
  perfslice_region_begin(name);
  touch(300);
  perfslice_region_end();
  return NULL;
}

static void marks(void) {
  touch_in_region("warm-up");
  touch_in_region("main");
  pthread_t thread;
  pthread_create(&thread, NULL, touch_in_region, "thread");
  pthread_join(thread, NULL);
  errno = EDOM;
  perfslice_mark("done");
  if (errno != EDOM) abort();
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } modes[] = {{"names", names},         {"regions", regions},
               {"faults", faults},       {"threads", threads},
               {"strangers", strangers}, {"callbacks", callbacks},
               {"signals", signals},     {"signals-at-faults", signals_at_faults},
               {"refusals", refusals},   {"marks", marks}};
  events = argc > 2 ? argv[2] : "instructions";
  for (size_t at = 0; argc > 1 && at < sizeof modes / sizeof *modes; ++at) {
    if (strcmp(argv[1], modes[at].name) == 0) return modes[at].run(), 0;
  }
  return 2;
}
