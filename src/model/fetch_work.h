// What goes into the FetchUnit, and what comes out. There are no pointers in it, so another process
// can do the work.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/instruction.h"

namespace perfslice::model {

inline constexpr size_t kMostPassageConditionals = 4;
inline constexpr size_t kBranchSites = 1 << 16;

// All that fetch needs to know of a passage (passage.h). Code that lies 4 GiB apart is confused.
struct Outline {
  // The branch sites of its conditional branches. The last is that of its last instruction.
  std::array<uint16_t, kMostPassageConditionals> sites;
  uint32_t pc;
  uint16_t bytes;
  uint8_t more_lines;  // The cache lines that it touches after the first.
  uint8_t shape;

  static constexpr uint8_t shape_of(size_t conditionals, Transfer taken) {
    return static_cast<uint8_t>(conditionals * kTransfers + static_cast<size_t>(taken));
  }
  constexpr size_t conditionals() const { return shape / kTransfers; }
  constexpr Transfer taken() const { return static_cast<Transfer>(shape % kTransfers); }
  uint16_t last_site() const { return sites.back(); }

 private:
  static constexpr size_t kTransfers = 8;
};

struct FetchMiss {
  enum Kind : uint8_t {
    kConditional,
    kReturn,
    kIndirect,
    kRedirect,  // A taken branch that the target buffer lacked but the decoder caught.
    kLine,
  };

  uint16_t passage;
  Kind kind;
  uint8_t ordinal;  // Which of the passage's conditional branches or cache lines.
};

// One chunk's passages and misses. Its counts wrap around rather than lead out of the arrays.
struct FetchWork {
  static constexpr size_t kMostPassages = 4096;
  static constexpr size_t kMostMisses = 32768;

  // One more outline follows these, to tell where control went next.
  std::span<const Outline> passages() const {
    return {outlines.data(), request.passage_count % kMostPassages};
  }
  // Those of one kind are in the program's order.
  std::span<const FetchMiss> found() const { return {misses.data(), miss_count % kMostMisses}; }
  void add(FetchMiss::Kind kind, size_t passage, size_t ordinal = 0) {
    misses[miss_count++ % kMostMisses] = {static_cast<uint16_t>(passage), kind,
                                          static_cast<uint8_t>(ordinal)};
  }

  struct Request {
    uint32_t passage_count;
    uint16_t only_lines;  // If not 0, the branches are left out.
    uint16_t for_later;   // If 0, the program stands still until it has been run.
  };
  Request request;
  alignas(16) std::array<Outline, kMostPassages> outlines;

  alignas(64) uint32_t miss_count;
  std::array<FetchMiss, kMostMisses> misses;
};

}  // namespace perfslice::model
