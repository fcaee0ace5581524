// Each shows one parameter of a CPU, in a million steps.
#include <stdlib.h>

#include "kernel.h"

enum { kSteps = 1000000, kLine = 64 };

static char* memory;
static size_t memory_bytes;
static void** cursor;

static void allocate(size_t bytes) { memory = random_memory(memory_bytes = bytes); }

// Links all lines into one ring, in a random order.
static void shuffle_lines(size_t bytes) {
  allocate(bytes);
  for (size_t at = 0; at < bytes; at += kLine) *(void**)(memory + at) = memory + at;
  for (size_t line = bytes / kLine - 1; line > 0; line--) {
    void** one = (void**)(memory + line * kLine);
    void** other = (void**)(memory + next_random() % line * kLine);
    void* next = *one;
    *one = *other;
    *other = next;
  }
  cursor = (void**)memory;
}

static void chase(void) {
  void** at = cursor;
  for (int step = 0; step < kSteps; step++) at = *at;
  cursor = at;
}

static void scan(void) {
  static size_t place;
  size_t at = place;
  uint64_t sum = 0;
  for (int step = 0; step < kSteps; step++) {
    sum += *(uint64_t*)(memory + at);
    at = (at + kLine) & (memory_bytes - 1);
  }
  place = at;
  KEEP(sum);
}

static void scatter(void) {
  uint64_t state = next_random(), sum = 0;
  for (int step = 0; step < kSteps; step++) {
    state = state * 6364136223846793005 + 1;
    sum += memory[(state >> 32) & (memory_bytes - 1)];
  }
  KEEP(sum);
}

static void multiply_chain(void) {
  uint64_t a = 3;
  for (int step = 0; step < kSteps / 4; step++)
    __asm__ volatile(".rept 4; imul %0, %0; .endr" : "+r"(a));
}

static void multiplies(void) {
  uint64_t a = 3, b = 3, c = 3, d = 3;
  for (int step = 0; step < kSteps / 4; step++) {
    __asm__ volatile("imul %0, %0; imul %1, %1; imul %2, %2; imul %3, %3"
                     : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
  }
}

static void branch_on_bytes(void) {
  for (int step = 0; step < kSteps; step++) {
    __asm__ volatile("testb $128, %0; jz 1f; nop; 1:" : : "m"(memory[step]) : "cc");
  }
}

static int compare_bytes(const void* a, const void* b) { return *(char*)a - *(char*)b; }

static void sort_pieces(size_t bytes) {
  allocate(bytes);
  qsort(memory, 4096, 1, compare_bytes);
  for (size_t at = 4096; at < bytes; at++) memory[at] = memory[at - 4096];
}

static void repeat_64(size_t bytes) {
  allocate(bytes);
  for (size_t at = 64; at < bytes; at++) memory[at] = memory[at - 64];
}

static void jumps(void) {
  for (int step = 0; step < kSteps / 100; step++)
    __asm__ volatile(".rept 100; jmp 1f; .p2align 5; 1: ; .endr");
}

// They fit in the instruction cache, but only the first fit in an op cache.
#define MOVES(count)                                  \
  for (int step = 0; step < kSteps / (count); step++) \
  __asm__ volatile(".rept " #count "; mov %%eax, %%ecx; .endr" : : : "rcx")
static void few_moves(void) { MOVES(500); }
static void many_moves(void) { MOVES(12500); }

#define LEAF(name) \
  __attribute__((noinline)) static void name(void) { __asm__ volatile("# " #name); }
LEAF(leaf_0)
LEAF(leaf_1)
LEAF(leaf_2)
LEAF(leaf_3)

static void calls(void) {
  for (int step = 0; step < kSteps; step++) leaf_0();
}

static void indirect_calls(void) {
  static void (*const leaves[])(void) = {leaf_0, leaf_1, leaf_2, leaf_3};
  for (int step = 0; step < kSteps; step++) leaves[memory[step] & 3]();
}

// The store holds only a part of what the load reads.
static void failed_forwarding(void) {
  for (int step = 0; step < kSteps; step++)
    __asm__ volatile("mov %%al, (%0); mov (%0), %%rax" : : "r"(memory) : "rax", "memory");
}

// Each of these misses decides a branch that only skips a no-operation.
static void guarded_scatter(void) {
  uint64_t state = next_random();
  for (int step = 0; step < kSteps; step++) {
    state = state * 6364136223846793005 + 1;
    __asm__ volatile("testb $128, %0; jz 1f; nop; 1:"
                     :
                     : "m"(memory[(state >> 32) & (memory_bytes - 1)])
                     : "cc");
  }
}

const struct kernel probes[] = {
    {"chase-16k", shuffle_lines, chase, 16 << 10},
    {"chase-128k", shuffle_lines, chase, 128 << 10},
    {"chase-2m", shuffle_lines, chase, 2 << 20},
    {"chase-8m", shuffle_lines, chase, 8 << 20},
    {"chase-128m", shuffle_lines, chase, 128 << 20},
    {"scan-128k", allocate, scan, 128 << 10},
    {"scan-4m", allocate, scan, 4 << 20},
    {"scan-128m", allocate, scan, 128 << 20},
    {"scatter-4m", allocate, scatter, 4 << 20},
    {"scatter-128m", allocate, scatter, 128 << 20},
    {"multiply-chain", NULL, multiply_chain},
    {"multiplies", NULL, multiplies},
    {"random-branch", allocate, branch_on_bytes, 1 << 20},
    {"sorted-branch", sort_pieces, branch_on_bytes, 1 << 20},
    {"periodic-branch", repeat_64, branch_on_bytes, 1 << 20},
    {"few-moves", NULL, few_moves},
    {"many-moves", NULL, many_moves},
    {"jumps", NULL, jumps},
    {"calls", NULL, calls},
    {"random-calls", allocate, indirect_calls, 1 << 20},
    {"periodic-calls", repeat_64, indirect_calls, 1 << 20},
    {"failed-forwarding", allocate, failed_forwarding, 4096},
    {"guarded-scatter", allocate, guarded_scatter, 128 << 20},
    {NULL},
};
