#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/parameters.h"

namespace perfslice {

// A parameter of the models, as a file names it.
struct CpuModelKey {
  enum class Kind : uint8_t { kCount, kPowerOfTwo, kBytes, kCycles, kSwitch };

  std::string name;
  uint32_t& value;
  Kind kind;
  uint32_t least;
  uint32_t most;
};

std::vector<CpuModelKey> keys_of(model::Parameters& cpu);

// Throws an Error that names the keys, if values that are each in range are inconsistent.
void check_geometry(const model::Parameters& cpu);

}  // namespace perfslice
