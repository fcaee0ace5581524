#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/trace.h"

namespace perfslice {

// What the writer and the reader of a trace both remember of a thread, so that a passage can be
// named by its place among those that came after the same one before. The same path then gives the
// same few bytes, which zstd finds.
class TraceHistory {
 public:
  // A byte that names no place: the passage's number is given instead.
  static constexpr uint8_t kUnforeseen = 255;

  size_t passages() const { return shapes_.size(); }

  void learn(const Passage& passage) {
    if (passage.number == 0) *this = {};
    const TracedInstruction& last = passage.instructions.back();
    shapes_.push_back({static_cast<uint32_t>(values_.size()),
                       static_cast<uint16_t>(passage.values()), last.calls(),
                       last.kind == TracedInstruction::Kind::kReturn});
    values_.resize(values_.size() + passage.values());
    followers_.resize(followers_.size() + 2);
  }

  std::span<const uint32_t> candidates() const { return followers_[context_]; }
  void add_candidate(uint32_t number) {
    if (candidates().size() < kUnforeseen) followers_[context_].push_back(number);
  }

  // Moves on, and returns the values that the passage had last time.
  std::span<uint64_t> pass(uint32_t number) {
    const Shape shape = shapes_[number];
    context_ = 2 * number + 1;
    if (shape.calls) {
      if (callers_.size() == kDeepest) callers_.clear();
      callers_.push_back(number);
    } else if (shape.returns && !callers_.empty()) {
      context_ = 2 * callers_.back() + 2;
      callers_.pop_back();
    }
    return {values_.data() + shape.first_value, shape.values};
  }

 private:
  static constexpr size_t kDeepest = 65'536;

  struct Shape {
    uint32_t first_value;
    uint16_t values;
    bool calls;
    bool returns;
  };

  std::vector<Shape> shapes_;
  // Those that came first of all; then for each passage those after it, and those after the return
  // from its call.
  std::vector<std::vector<uint32_t>> followers_{1};
  size_t context_ = 0;
  std::vector<uint32_t> callers_;
  std::vector<uint64_t> values_;
};

// The steps of a TRAC chunk's script.
enum class TraceStep : uint8_t { kThread, kFunction, kPassage, kPiece, kThreadEnded };

struct TracedThread {
  TraceHistory history;
  // Each is stored as its difference from the thread's previous one.
  uint64_t instructions = 0;
  uint64_t items = 0;
  uint64_t address = 0;
  uint64_t offset = 0;
};

}  // namespace perfslice
