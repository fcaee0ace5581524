#include "fuzz/read_all.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  perfslice::test::read_all(perfslice::test::text_of(data, size));
  return 0;
}
