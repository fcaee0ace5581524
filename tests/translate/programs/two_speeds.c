// Stretches of random length in two functions, of which only one has branches that miss.
#include <stdint.h>

static volatile uint64_t sink;
static uint64_t state = 1;

static inline uint64_t next(void) { return (state = state * 6364136223846793005U + 1) >> 33; }

__attribute__((noinline, aligned(4096))) static void erratic(uint64_t steps) {
  while (steps-- != 0) {
    if (next() % 2 == 0) ++sink;
  }
}

__attribute__((noinline, aligned(4096))) static void steady(uint64_t steps) {
  while (steps-- != 0) sink += next();
}

int main(void) {
  for (int stretch = 0; stretch < 40; ++stretch) {
    erratic(50000 + next() % 100000);
    steady(50000 + next() % 100000);
  }
  return 0;
}
