// Small programs whose time natively is compared with model/cycles/.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct kernel {
  const char* name;
  void (*prepare)(size_t bytes);  // Or null.
  void (*run)(void);
  size_t bytes;
};

// Each ends with a null name.
extern const struct kernel probes[];
extern const struct kernel programs[];

uint64_t next_random(void);
// Filled with random bytes, in pages of 4 KiB.
void* random_memory(size_t bytes);

#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")
