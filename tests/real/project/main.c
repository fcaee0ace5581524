#include <stdio.h>

#include "sieve.h"

int main(void) { printf("%d\n", count_primes_below(1000000)); }
