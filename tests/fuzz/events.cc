#include <cstdlib>

#include "core/error.h"
#include "events/event_list.h"
#include "fuzz/read_all.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    if (perfslice::parse_events(perfslice::test::text_of(data, size)).empty()) std::abort();
  } catch (const perfslice::Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
