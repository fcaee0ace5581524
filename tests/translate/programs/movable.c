// A position-independent program without libc, whose path does not depend on its addresses. It has
// each kind of code that holds an address: calls, returns, jump tables, globals and a system call.
#include <sys/syscall.h>

static volatile unsigned long state = 1;

static void system_call(long number, long first, const void* second, long third) {
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
}

#define STEP(n)                                      \
  __attribute__((noipa)) static void step##n(void) { \
    state = state * 31 + (n);                        \
    if (state % ((n) + 2) == 0) state += 7;          \
  }
#define CASE(n)                               \
  case (n): {                                 \
    void (*volatile pointer)(void) = step##n; \
    step##n();                                \
    pointer();                                \
    break;                                    \
  }
#define EIGHT(each, n) \
  each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define ALL(each) EIGHT(each, 1) EIGHT(each, 2) EIGHT(each, 3) EIGHT(each, 4)

ALL(STEP)

__attribute__((force_align_arg_pointer)) void _start(void) {
  for (int round = 0; round < 2000; ++round) {
    switch (round % 50) { ALL(CASE) }
  }
  char text[17];
  for (int at = 0; at < 16; ++at) text[at] = (char)('a' + (state >> 4 * at) % 16);
  text[16] = '\n';
  system_call(SYS_write, 1, text, sizeof text);
  system_call(SYS_exit_group, 0, 0, 0);
}
