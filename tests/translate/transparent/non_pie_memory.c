// build: -O2 -fno-pie -no-pie -D_GNU_SOURCE
// Checks a non-PIE program's address space: a 256 MiB brk heap that shrinks and regrows, and
// MAP_FIXED_NOREPLACE reservations of up to 1 TiB at addresses that are free natively.
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

#include "check.h"

#define MIB (1L << 20)
#define GIB (1L << 30)

extern char __executable_start[], end[];

static void exercise_brk(void) {
  char* start = sbrk(0);
  printf("break follows the program: %d\n", start >= end && start < end + 2 * GIB);
  const long size = 256 * MIB;
  if (sbrk(size) != start) {
    puts("brk refused");
    return;
  }
  start[size - 1] = 1;
  CHECK(brk(start) == 0 && sbrk(size) == start);
  printf("regrown heap is zeroed: %d\n", *(volatile char*)&start[size - 1] == 0);
  CHECK(brk(start) == 0);
}

static char* reserve(uintptr_t address, long size) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  return mmap((void*)address, size, PROT_NONE, flags, -1, 0);
}

static void exercise_reservation(uintptr_t address, long size) {
  char* region = reserve(address, size);
  printf("%ld GiB at %#lx: %d\n", size / GIB, address, region == (char*)address);
  if (region != (char*)address) return;
  char* last = region + size - MIB;
  CHECK(mprotect(last, MIB, PROT_READ | PROT_WRITE) == 0);
  last[MIB - 1] = 1;
  printf("overlap refused: %d\n", reserve((uintptr_t)last, MIB) == MAP_FAILED && errno == EEXIST);
  CHECK(munmap(region, size) == 0);
}

int main(void) {
  printf("loaded at %p\n", (void*)__executable_start);
  exercise_brk();
  exercise_reservation(0x7fff8000, 16 * GIB);    // Where AddressSanitizer starts its shadow.
  exercise_reservation(0xc000000000, 64 * GIB);  // Where Go starts its heap.
  exercise_reservation(0x100000000000, 1024 * GIB);
  const int refused = reserve((uintptr_t)__executable_start, MIB) == MAP_FAILED && errno == EEXIST;
  printf("own image protected: %d\n", refused);
}
