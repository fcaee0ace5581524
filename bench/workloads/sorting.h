// A busy thread.
#pragma once

#include <stdlib.h>

enum { kKeys = 4096 };

static int compare(const void* left, const void* right) {
  return *(const short*)left - *(const short*)right;
}

static void sort_rounds(int rounds) {
  short keys[kKeys];
  unsigned seed = 1;
  for (int round = 0; round < rounds; round++) {
    for (int at = 0; at < kKeys; at++) keys[at] = (short)rand_r(&seed);
    qsort(keys, kKeys, sizeof *keys, compare);
  }
}
