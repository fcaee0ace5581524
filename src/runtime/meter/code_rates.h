#pragma once

#include <cstddef>
#include <cstdint>

#include "wire/events.h"

namespace perfslice::runtime {

// For --sample: what the models counted for each instruction in each *place*, which is 512 bytes of
// code. Each window that meets a place halves the weight of the earlier ones.
class CodeRates {
 public:
  static constexpr int kFractionBits = 24;  // Of a rate.
  static constexpr size_t kPlaces = 8192;

  struct Place {
    uint64_t number;
    uint64_t window;  // The last that met it.
    uint64_t instructions;
    // A count for each event follows.
  };
  static constexpr size_t kBytes =
      kPlaces * (sizeof(Place) + wire::kModelledEvents * sizeof(uint64_t));

  CodeRates() = default;
  // `memory` holds kBytes of zeros. Events are numbered from 0.
  CodeRates(uint64_t memory, size_t events) : memory_(memory), events_(events) {}

  void add_instructions(uint64_t pc, uint64_t instructions);
  void add_count(uint64_t pc, size_t event, uint64_t count);  // After add_instructions().
  void end_window() { ++window_; }

  // The less is known of the place, the nearer this is to `otherwise`.
  uint64_t rate(uint64_t pc, size_t event, uint64_t otherwise) const;

 private:
  Place& place_of(uint64_t pc) const;
  static uint64_t* counts_of(Place& place) { return reinterpret_cast<uint64_t*>(&place + 1); }

  uint64_t memory_ = 0;
  size_t events_ = 0;
  uint64_t window_ = 0;
};

}  // namespace perfslice::runtime
