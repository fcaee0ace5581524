#include "sieve.h"

#include <stdlib.h>

int count_primes_below(int limit) {
  char* composite = calloc(limit, 1);
  int count = 0;
  for (int number = 2; number < limit; ++number) {
    if (composite[number]) continue;
    ++count;
    for (int multiple = number; multiple < limit; multiple += number) composite[multiple] = 1;
  }
  free(composite);
  return count;
}
