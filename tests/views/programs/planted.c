// planted WORD ROUNDS: runs one loop for each letter of WORD, for about ROUNDS instructions each.
// It prints nothing, so that nearly all of the run is in those loops.
//   a  arithmetic      b  unpredictable branches      c  a chase through 64 MiB
//   d  the same loop as a, in another function        e  the same function as c, within 4 KiB
//   s  two functions in turn, a few instructions each
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define APART __attribute__((noipa))

static volatile uint64_t sink;

APART static uint64_t next_random(uint64_t state) { return state * 6364136223846793005U + 1442695; }

APART static void add_up(long rounds) {
  for (long round = 0; round < rounds; ++round) sink = round * 3;
}

APART static void add_up_again(long rounds) {
  for (long round = 0; round < rounds; ++round) sink = round * 5;
}

APART static void toss_coins(long rounds) {
  uint64_t state = 1;
  for (long round = 0; round < rounds; ++round) {
    state = state * 6364136223846793005U + 1442695;
    if (state >> 63 != 0) sink = state;
  }
}

// The memory is all zeros, so each address waits for the load before it and needs no setting up.
APART static void chase(const volatile char* memory, uint64_t mask, long rounds) {
  uint64_t state = 1;
  for (long round = 0; round < rounds; ++round) {
    state = state * 6364136223846793005U + 1442695 + memory[state >> 32 & mask];
  }
}

APART static void take_turns(long rounds) {
  for (long round = 0; round < rounds; ++round) sink = next_random(sink);
}

int main(int argc, char** argv) {
  const size_t size = 64 << 20;
  const char* memory =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (argc != 3 || memory == MAP_FAILED) return 2;
  const long instructions = atol(argv[2]);
  for (const char* letter = argv[1]; *letter != '\0'; ++letter) {
    if (*letter == 'a') add_up(instructions / 4);
    if (*letter == 'b') toss_coins(instructions / 7);
    if (*letter == 'c') chase(memory, size - 1, instructions / 10);
    if (*letter == 'd') add_up_again(instructions / 4);
    if (*letter == 'e') chase(memory, 4095, instructions / 10);
    if (*letter == 's') take_turns(instructions / 10);
  }
  return 0;
}
