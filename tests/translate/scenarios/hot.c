// What must still hold once code is hot enough to be inlined and unrolled.
#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "scenario.h"

#define KEPT __attribute__((noipa))

enum { kHot = 3000000 };

typedef int (*Function)(void);

// mov eax, VALUE; ret
static void emit(uint8_t* at, int value) {
  at[0] = 0xb8;
  memcpy(at + 1, &value, 4);
  at[5] = 0xc3;
}

static _Atomic int generation, seen;
static atomic_long rounds;

// It never leaves its loop, and calls the function only in even generations.
static void* call_each_generation(void* function) {
  for (long stale = 0;; ++rounds) {
    const int now = generation;
    if (now < 0) return (void*)stale;
    if (now % 2 == 0) stale += ((Function)function)() != now;
    seen = now;
  }
}

SCENARIO(another_thread_replaces_an_inlined_function) {
  uint8_t* page = map_pages(1, kReadWrite);
  emit(page, 0);
  mprotect(page, kPage, PROT_READ | PROT_EXEC);
  const pthread_t caller = start_thread(call_each_generation, page);
  for (int turn = 1; turn <= 3; ++turn) {
    while (rounds < turn * kHot) usleep(100);
    for (++generation; seen != generation;) usleep(100);
    mprotect(page, kPage, kReadWrite);
    emit(page, generation + 1);
    mprotect(page, kPage, PROT_READ | PROT_EXEC);
    rounds = turn * kHot;
    ++generation;
  }
  while (rounds < 4 * kHot) usleep(100);
  generation = -1;
  SHOW(join(caller));
}

static void* write_now_and_then(void* page) {
  for (; generation >= 0; usleep(1000)) {
    if (rounds > kHot / 3) ++((volatile uint8_t*)page)[2000];
  }
  return NULL;
}

// The other thread's write lifts the page's protection while this one is in its loop.
SCENARIO(a_thread_patches_its_inlined_function_after_another_has_written) {
  volatile uint8_t* page = map_pages(1, kAnyAccess);
  const pthread_t writer = start_thread(write_now_and_then, (void*)page);
  long stale = 0;
  emit((uint8_t*)page, 0);
  for (uint8_t value = 0; value < 3; ++rounds) {
    if (page[2000] != value) page[1] = value = page[2000];
    stale += ((Function)page)() != value;
  }
  generation = -1;
  join(writer);
  SHOW(stale);
}

KEPT static int one(void) { return 1; }
KEPT static int two(void) { return 2; }

__attribute__((aligned(kPage))) static Function pointers[2 * kPage / sizeof(Function)];

KEPT static long call_through_pointer(void) {
  long sum = 0;
  for (int round = 0; round < kHot; ++round) sum += pointers[0]();
  return sum;
}

SCENARIO(a_read_only_pointer_changes) {
  for (int turn = 0; turn < 4; ++turn) {
    if (turn < 2) {
      mprotect(pointers, kPage, kReadWrite);
    } else {
      mmap(pointers, kPage, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
    pointers[0] = turn % 2 == 0 ? one : two;
    if (turn != 3) mprotect(pointers, kPage, PROT_READ);
    SHOW(call_through_pointer());
    // A neighbour that is read-only too, but not by mprotect.
    mmap((char*)pointers + kPage, kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  }
  pointers[0] = one;
  SHOW(call_through_pointer());
}

static jmp_buf escape;

KEPT static int innermost(int round) {
  void* frames[16];
  if (round % 500000 == 0) SHOW(backtrace(frames, 16));
  if (round % 700001 == 700000) longjmp(escape, round + 1);
  return round & 3;
}
KEPT static int middle(int round) { return innermost(round) + 1; }

SCENARIO(unwinding_from_inlined_frames) {
  static long sum;
  for (int round = setjmp(escape); round < kHot; ++round) sum += middle(round);
  SHOW(sum);
}

static sigjmp_buf overflowed;
static volatile long depth;

static void leave_overflow(int signal, siginfo_t* info, void* context) {
  const greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  SHOW(registers[REG_RSP] - (greg_t)info->si_addr);
  SHOW(registers[REG_RDI] - depth);
  siglongjmp(overflowed, signal);
}

KEPT static long descend(long level, long deepest) {
  depth = level;
  return level == deepest ? 0 : descend(level + 1, deepest) + level;
}

static void* overflow(void* unused) {
  static char handler_stack[1 << 16];
  sigaltstack(&(stack_t){handler_stack, 0, sizeof handler_stack}, NULL);
  for (int round = 0; round < kHot / 10; ++round) descend(0, 20);
  if (sigsetjmp(overflowed, 1) == 0) descend(0, -1);
  return unused;
}

SCENARIO(the_stack_overflows_in_an_inlined_call) {
  handle(SIGSEGV, leave_overflow, SA_ONSTACK);
  join(start_thread(overflow, NULL));
}

// Returns are noted under bits of the stack pointer, so these collide in every way.
SCENARIO(calls_on_a_misaligned_stack) {
  long sum = 0;
  for (long round = 0; round < kHot / 10; ++round) {
    __asm__ volatile(
        "sub $128, %%rsp; call 1f; jmp 4f\n"
        "1: sub %1, %%rsp; call 2f; lea 3f(%%rip), %%rdx; push %%rdx; ret\n"
        "2: add %1, %0; ret\n"
        "3: add %1, %%rsp; ret\n"
        "4: add $128, %%rsp"
        : "+r"(sum)
        : "r"(round % 2 == 0 ? round % 37 : 4070 + round % 37)
        : "rdx", "cc", "memory");
  }
  SHOW(sum);
}

SCENARIO(without_the_time_stamp_counter) {
  CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
  pointers[0] = two;
  SHOW(call_through_pointer());
}

// The second library is loaded where the first was.
UNLISTED(two_libraries) {
  for (int turn = 0; turn < 2; ++turn) {
    void* library = dlopen(arguments[turn], RTLD_NOW);
    CHECK(library != NULL);
    pointers[0] = (Function)dlsym(library, arguments[2]);
    SHOW(call_through_pointer());
    dlclose(library);
  }
}

// Nearly all of its time is in two small functions, three to one.
KEPT long light(long value) {
  __asm__ volatile(".rept 18; inc %0; .endr" : "+r"(value));
  return value;
}
KEPT long heavy(long value) {
  __asm__ volatile(".rept 58; inc %0; .endr" : "+r"(value));
  return value;
}

UNLISTED(two_callees) {
  long sum = 0;
  for (int round = 0; round < kHot; ++round) sum = heavy(light(sum));
  SHOW(sum);
}
