// Written for Valgrind. Each spin(N) is 2N + 1 instructions.
#include <stdio.h>
#include <valgrind/callgrind.h>

__asm__(
    ".text\n.type spin, @function\nspin: dec %rdi\njnz spin\nret\n"
    ".size spin, . - spin");
void spin(long rounds);

int main(void) {
  spin(1);
  CALLGRIND_START_INSTRUMENTATION;
  spin(10);
  CALLGRIND_ZERO_STATS;
  spin(100);
  CALLGRIND_DUMP_STATS_AT("first");
  CALLGRIND_TOGGLE_COLLECT;
  spin(1000);
  CALLGRIND_TOGGLE_COLLECT;
  spin(10000);
  CALLGRIND_DUMP_STATS_AT("second");
  CALLGRIND_STOP_INSTRUMENTATION;
  spin(100000);
  // CACHEGRIND_START_INSTRUMENTATION and _STOP_, which headers before 3.22 lack.
  VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', 'G'), 0, 0, 0, 0, 0);
  spin(1000000);
  VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('C', 'G') + 1, 0, 0, 0, 0, 0);
  printf("%u\n", RUNNING_ON_VALGRIND);
}
