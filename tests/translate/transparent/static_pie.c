// build: -O2 -static-pie -pthread
// threads: 2
// Checks a static PIE: no interpreter, self-relocation, ifuncs, TLS and over-aligned segments.
#include <elf.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/auxv.h>

#include "check.h"

extern const Elf64_Ehdr __ehdr_start;

static const char* volatile relocated = "relocated pointer";
static _Thread_local int local = 41;
static _Alignas(1 << 16) char aligned[16] = "aligned data";

static int chosen(void) { return 17; }
static int (*resolve(void))(void) { return chosen; }
int indirect(void) __attribute__((ifunc("resolve")));

static void* bump(void* unused) {
  printf("thread TLS: %d\n", ++local);
  return unused;
}

int main(void) {
  printf("position independent: %d\n", __ehdr_start.e_type == ET_DYN);
  printf("AT_BASE: %lu\n", getauxval(AT_BASE));
  printf("%s, ifunc %d\n", relocated, indirect());
  char* volatile address = aligned;
  printf("%s: offset %lu\n", address, (uintptr_t)address % (1 << 16));

  pthread_t thread;
  local = 1;
  CHECK(pthread_create(&thread, NULL, bump, NULL) == 0 && pthread_join(thread, NULL) == 0);
  printf("main TLS: %d\n", local);
  return 3;
}
