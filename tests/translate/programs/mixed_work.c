// Stretches of random length, of branches that cannot be predicted, of a walk through memory, or of
// arithmetic.
#include <stdint.h>
#include <stdio.h>

enum { kWords = 1 << 14 };
static volatile uint64_t words[kWords];
static uint64_t state = 1;

static uint64_t next(void) { return (state = state * 6364136223846793005U + 1) >> 33; }

int main(void) {
  for (int stretch = 0; stretch < 600; ++stretch) {
    const uint64_t kind = next() % 3;
    for (uint64_t step = next() % 8000; step != 0; --step) {
      const uint64_t random = next();
      if (kind == 0 && random % 2 == 0) ++words[0];
      if (kind == 1) words[1] += words[random % kWords];
    }
  }
  printf("%lu\n", words[0] + words[1]);
  return 0;
}
