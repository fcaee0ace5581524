#include <cstdlib>

#include "core/error.h"
#include "events/interval.h"
#include "events/quantity.h"
#include "fuzz/read_all.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace perfslice;
  try {
    const uint64_t period = parse_interval(test::text_of(data, size)).clock.period;
    if (period == 0 || period > kLargestQuantity) std::abort();
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
