#pragma once

int count_primes_below(int limit);
