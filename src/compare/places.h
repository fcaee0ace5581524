// Where two runs differ, once they are aligned by what they execute.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compare/course.h"
#include "compare/timeline.h"

namespace perfslice {

// An event that both runs have, and how much of a change in it is only noise.
struct JudgedEvent {
  ColumnPair columns;
  bool is_exact = false;
  bool is_clock = false;
  double noise = 0;  // In a total, as a share of it.
  // What a change is ranked against. For a rare event it is more than its total, so that two more
  // system calls do not outrank all else.
  double scale = 1;
};

// A part of a thread in which an event differs by more than noise.
struct Place {
  size_t thread = 0;  // From 0.
  uint64_t a_from = 0, a_to = 0, b_from = 0, b_to = 0;
  const JudgedEvent* event = nullptr;
  uint64_t a = 0;
  uint64_t b = 0;
  std::optional<uint32_t> function;  // The one that changed most there, in FunctionKeys.
  bool is_inserted = false;
  bool is_removed = false;

  double change() const { return static_cast<double>(b) - static_cast<double>(a); }
  double weight() const;
  bool is_resized() const { return a_to - a_from != b_to - b_from; }
};

// A part of a thread that is as long in both runs, so that its rows can be compared one by one.
struct Parallel {
  size_t thread = 0;
  uint64_t a_from = 0, a_to = 0, b_from = 0;
};

struct Places {
  std::vector<Place> differing;  // Heaviest first.
  std::vector<Parallel> parallel;
};

// Threads are paired in order.
Places find_places(Itineraries& a, Itineraries& b, const std::vector<JudgedEvent>& events);

}  // namespace perfslice
