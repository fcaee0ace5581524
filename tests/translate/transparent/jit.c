// build: -O2 -D_GNU_SOURCE
// Checks code regenerated at one address: in an RWX page (also by read()), across W^X flips,
// and through a second, writable mapping of the same memory.
#include <string.h>
#include <sys/mman.h>

#include "check.h"

enum { PAGE = 4096, VERSIONS = 200, RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC };

// Emits a function that returns `value`, with a length that depends on it.
static size_t emit(unsigned char* code, int value) {
  const int nops = value % 5;
  memset(code, 0x90, nops);
  code[nops] = 0xb8;  // mov eax, value
  memcpy(code + nops + 1, &value, 4);
  code[nops + 5] = 0xc3;  // ret
  return nops + 6;
}

// Calls the code often enough to look hot and says whether it always returned `value`.
__attribute__((noipa)) static int returns(void* code, int value) {
  int same = 1;
  for (int i = 0; i < 100; i++) same &= ((int (*)(void))code)() == value;
  return same;
}

static void* map(int protection, int fd) {
  void* page =
      mmap(NULL, PAGE, protection, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
  CHECK(page != MAP_FAILED);
  return page;
}

static void rwx(void) {
  void* page = map(RW | RX, -1);
  int fresh = 0;
  for (int version = 0; version < VERSIONS; version++) {
    emit(page, version);
    fresh += returns(page, version);
  }
  printf("rwx: %d fresh\n", fresh);
}

static void rwx_written_by_kernel(void) {
  void* page = map(RW | RX, -1);
  int fresh = 0, channel[2];
  CHECK(pipe(channel) == 0);
  for (int version = 0; version < VERSIONS; version++) {
    unsigned char code[16];
    const ssize_t size = emit(code, version);
    CHECK(write(channel[1], code, size) == size && read(channel[0], page, size) == size);
    fresh += returns(page, version);
  }
  printf("rwx through read(): %d fresh\n", fresh);
}

static void flips(void) {
  void* page = map(RX, -1);
  int fresh = 0;
  for (int version = 0; version < VERSIONS; version++) {
    CHECK(mprotect(page, PAGE, RW) == 0);
    emit(page, version);
    CHECK(mprotect(page, PAGE, RX) == 0);
    fresh += returns(page, version);
  }
  printf("w^x: %d fresh\n", fresh);
}

static void dual_mapping(void) {
  const int fd = memfd_create("code", 0);
  CHECK(fd >= 0 && ftruncate(fd, PAGE) == 0);
  void *writable = map(RW, fd), *executable = map(RX, fd);
  int fresh = 0;
  for (int version = 0; version < VERSIONS; version++) {
    emit(writable, version);
    // Writes through an alias need a serializing instruction before they are fetched.
    __asm__ volatile("xor %%eax, %%eax; cpuid" ::: "eax", "ebx", "ecx", "edx", "memory");
    fresh += returns(executable, version);
  }
  printf("dual mapping: %d fresh\n", fresh);
}

int main(void) {
  rwx();
  rwx_written_by_kernel();
  flips();
  dual_mapping();
}
