#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compare/itinerary.h"

namespace perfslice {

// A range of legs in each of two runs, which did the same kind of work there. If one range is
// empty, the other's work was inserted or removed.
struct Stage {
  size_t a_begin = 0;
  size_t a_end = 0;
  size_t b_begin = 0;
  size_t b_end = 0;

  bool is_matched() const { return a_begin != a_end && b_begin != b_end; }
};

// Aligns two threads by the functions that they ran and by their marks, and cuts both into stages.
// It first makes their legs equally wide.
std::vector<Stage> stages_of(Itineraries::Itinerary& a, Itineraries::Itinerary& b);

}  // namespace perfslice
