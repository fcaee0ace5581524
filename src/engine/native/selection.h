#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/native/trail.h"

namespace perfslice {

struct Selection {
  std::vector<std::byte> plan;  // A wire::NativePlan.
  std::vector<Route> routes;    // One for each thread.
};

// Chooses few and rare sites that give each thread a landmark about every `spacing` instructions.
Selection choose_landmarks(std::vector<FoundThread> threads, uint64_t spacing);

}  // namespace perfslice
