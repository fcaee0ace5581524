#pragma once

#include <array>

#include "core/job.h"

namespace perfslice {

inline constexpr std::array kEngineNames = {"perf", "translate", "step"};

inline const char* engine_name(Engine engine) {
  return kEngineNames.at(static_cast<size_t>(engine));
}

}  // namespace perfslice
