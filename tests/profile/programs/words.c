// A word counter that the tests build in several ways. DEARER adds to each word, and EXTRA adds a
// stage. The tests name the lines with remarks.
#include <stdio.h>

#define WHOLE __attribute__((noinline))

static volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned mix(unsigned hash) {
  return hash * 31 + sink;
}

WHOLE void prepare(void) {
  for (unsigned at = 0; at < 300000; ++at) sink = at;
}

#ifdef EXTRA
WHOLE void validate(void) {
  for (unsigned at = 0; at < 400000; ++at) sink ^= at;
}
#endif

WHOLE void count_word(unsigned word) {
  for (int letter = 0; letter < 16; ++letter) word = mix(word);  // each letter
#ifdef DEARER
  __asm__ volatile("nop; nop; nop");  // dearer
#endif
  sink = word;
}

int main(void) {
  prepare();
#ifdef EXTRA
  validate();
#endif
  for (unsigned word = 0; word < 50000; ++word) count_word(word);
  puts("done");
}
