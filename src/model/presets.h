#pragma once

#include <array>
#include <string_view>

#include "model/parameters.h"

namespace perfslice::model {

struct Preset {
  std::string_view name;
  Parameters parameters;
  uint32_t llc_bytes_per_core;
};

// docs/models.md says where the values come from.
extern const std::array<Preset, 8> kPresets;

}  // namespace perfslice::model
