// Names its phases, so that they show in the rows. By itself it runs as if it did not.
//
//   perfslice stat -I 10M:instructions -e branches -- ./named_phases
#include <perfslice/perfslice.h>
#include <stdio.h>
#include <stdlib.h>

enum { kNumbers = 200000 };

static int compare(const void* left, const void* right) {
  return (*(const int*)left > *(const int*)right) - (*(const int*)left < *(const int*)right);
}

int main(void) {
  static int numbers[kNumbers];

  perfslice_region_begin("fill");
  for (int at = 0; at < kNumbers; ++at) numbers[at] = rand();
  perfslice_region_end();

  perfslice_region_begin("sort");
  qsort(numbers, kNumbers, sizeof *numbers, compare);
  perfslice_region_end();

  perfslice_mark("sorted");
  printf("median %d\n", numbers[kNumbers / 2]);
  return 0;
}
