#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/fetch_work.h"

namespace perfslice::model {

// A hash of the last 16 taken branches.
struct PathHistory {
  static uint64_t extended(uint64_t path, uint16_t site) { return (path << 4) + site; }
  // The hash of the last four, shifted so that a branch site fits below it.
  static uint64_t recent(uint64_t path) { return uint64_t{static_cast<uint16_t>(path)} << 16; }
};

// One execution of a conditional branch.
struct Conditional {
  static constexpr uint16_t kTaken = 1;
  static constexpr uint16_t kUnknown = 2;  // It was not in the target buffer.
  static constexpr int kOrdinalShift = 2;  // Its number among its passage's conditionals.
  static constexpr int kPassageShift = 4;  // Its passage's number in the chunk.

  uint16_t site;
  uint16_t detail;

  size_t outcome() const { return detail & (kTaken | kUnknown); }
  bool unknown() const { return (detail & kUnknown) != 0; }
  size_t ordinal() const { return detail >> kOrdinalShift & 3; }
  size_t passage() const { return detail >> kPassageShift; }
};

// A chunk's branches by kind, so that each predictor is one tight loop.
struct SortedBranches {
  static constexpr size_t kMostConditionals = FetchWork::kMostPassages * kMostPassageConditionals;
  // Added to a passage's number in `indirect` if its branch was not in the target buffer.
  static constexpr uint16_t kUnknown = FetchWork::kMostPassages;

  size_t conditional_count;
  size_t call_and_return_count;
  size_t indirect_count;
  // The two halves of each Conditional lie apart, so that a word holds those of a whole passage.
  std::array<uint16_t, kMostConditionals> sites;
  std::array<uint16_t, FetchWork::kMostPassages + 528> calls_and_returns;
  std::array<uint16_t, kMostConditionals> details;
  std::array<uint16_t, FetchWork::kMostPassages + 528> indirect;
  std::array<uint64_t, FetchWork::kMostPassages> paths;  // The PathHistory before each passage.
  std::array<Conditional, kMostConditionals> doubtful;   // For the DirectionPredictor's own use.
};

}  // namespace perfslice::model
