#pragma once

#define APART __attribute__((noipa))

// About 2,000 instructions without a landmark. Each call of it can be one.
APART static void step(void) {
  __asm__ volatile("mov $666, %%ecx; 1: imul %%eax, %%eax; dec %%ecx; jnz 1b" ::
                       : "rax", "rcx", "cc");
}

APART static void steps(long count) {
  while (count-- != 0) step();
}
