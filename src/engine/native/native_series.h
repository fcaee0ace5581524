#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/native/alignment.h"
#include "engine/native/trail.h"

namespace perfslice {

// Why a row's native counts are only an estimate.
enum class Doubt : uint8_t {
  kNone,
  kRunsDiffer,
  kFarFromLandmarks,
  kDisturbed,  // By system calls, preemption, or the edges of --region.
};
inline constexpr size_t kDoubts = 4;

// One thread's native readings at each landmark of its route, from any number of native passes.
// Between landmarks they are shared out by the translated pass's cycles.
class NativeSeries {
 public:
  // A place between two landmarks.
  struct Position {
    size_t stretch = 0;
    double share = 0;
    uint64_t instructions = 0;
  };

  // Two more readings: the sums of each stretch's least and most cycles in any pass.
  static constexpr size_t kLeastReading = wire::Readings().size();
  static constexpr size_t kMostReading = kLeastReading + 1;

  // It keeps the first so many `readings`. The cycles that the user sees are `cycles_reading`.
  NativeSeries(const Route& route, size_t readings, size_t cycles_reading, uint64_t spacing);

  // Returns the pass's cycles.
  uint64_t add_pass(const std::vector<Meeting>& meetings);
  size_t passes() const { return passes_.size(); }
  // Gives each stretch the median of the passes that agree with the translated one there. Call it
  // once, after at least one pass and before the rest.
  void settle();

  // From the translated pass's counts.
  Position locate(uint64_t instructions, uint64_t cycles) const;
  // Where a reading reaches `count`, which is after about so many instructions.
  Position reach(size_t reading, uint64_t count, uint64_t instructions) const;
  Position end() const { return {moments_.size() - 2, 1, moments_.back().instructions}; }

  uint64_t at(const Position& position, size_t reading) const;
  Doubt doubt_between(const Position& from, const Position& to) const;
  uint64_t differing_instructions() const;
  bool differs() const { return differing_.back() != 0; }

 private:
  using Cumulative = std::vector<uint64_t>;  // By landmark.
  struct Pass {
    std::vector<Cumulative> readings;
    Cumulative doubtful_cycles;
    std::vector<bool> differs;  // By stretch.
    std::vector<bool> placed;   // By landmark: its readings were taken there, or close by.
  };

  void share_out(const Meeting& from, const Meeting& to, size_t& next, Pass& pass) const;
  uint64_t unplaced_cycles(const Position& position) const;
  uint64_t distance_to_landmark(const Position& position) const;

  const size_t readings_;
  const size_t cycles_reading_;
  const uint64_t spacing_;
  std::vector<wire::Moment> moments_;  // The start, each landmark, and the end.
  std::vector<Pass> passes_;

  std::array<Cumulative, kMostReading + 1> settled_;  // By reading.
  Cumulative doubtful_cycles_;
  Cumulative differing_;          // Stretches.
  std::vector<uint64_t> placed_;  // The instructions at each landmark that some pass has placed.
};

}  // namespace perfslice
