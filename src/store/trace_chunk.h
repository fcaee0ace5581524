#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/source.h"
#include "core/trace.h"
#include "store/blocks.h"

namespace perfslice {

// A predictor of a thread's next passage, which the writer and the reader of a trace keep in step.
// A passage is coded as its *place*: its index among the passages that have followed the previous
// one. A repeated path then gives the same few bytes, which zstd compresses well.
class TraceHistory {
 public:
  // The place of a passage that is not among the candidates. Its number is stored instead.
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

  // Advances past the passage, and returns the values that it had last time.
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
  // The candidates of each context: 0 is the start, 2n + 1 follows passage n, and 2n + 2 follows
  // the return from passage n's call.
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

// Stores the trace of one run as TRAC chunks. Decoding a chunk needs all the earlier ones.
class TraceEncoder final : public Sink {
 public:
  using Writer = std::function<void(std::string_view payload)>;

  TraceEncoder(Writer write, std::chrono::milliseconds longest_wait)
      : write_(std::move(write)), longest_wait_(longest_wait) {}

  void passage_described(const Thread& thread, const Passage& passage) override;
  void traced(const Thread& thread, const TracePiece& piece) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void idle() override;

  void flush();

 private:
  TracedThread& begin_step(const Thread& thread, TraceStep step);
  uint64_t number_of(const Function* function);

  Writer write_;
  std::chrono::milliseconds longest_wait_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::time_point::max();

  std::map<int32_t, TracedThread> threads_;
  TracedThread* current_ = nullptr;
  std::unordered_map<const Function*, uint64_t> functions_;

  std::string script_;
  std::string places_;
  std::string values_;
  BlockWriter blocks_;
};

// Replays the TRAC chunks of one run.
class TraceDecoder {
 public:
  // Throws Malformed.
  void replay(std::string_view payload, Sink& sink);

 private:
  Passage read_passage(ByteReader& script, TracedThread& traced) const;
  TracePiece read_piece(ByteReader& script, ByteReader& places, ByteReader& values,
                        TracedThread& traced);

  std::map<int32_t, TracedThread> threads_;
  std::deque<Function> functions_;
  std::array<BlockReader, 3> blocks_;
  std::vector<uint32_t> passages_;
  std::vector<uint64_t> values_;
};

}  // namespace perfslice
