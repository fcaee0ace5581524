// Feeds the models a trace that a test makes up.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <initializer_list>
#include <vector>

#include "model/presets.h"
#include "model/simulator.h"

namespace perfslice::model {

inline constexpr CounterSet kAllCounters = counters_from(kCycles, kLlcMisses);

inline Parameters preset(std::string_view name) {
  return std::ranges::find(kPresets, name, &Preset::name)->parameters;
}

inline Instruction branch(Transfer transfer) {
  return {.length = 2, .transfer = transfer, .operation = Operation::kBranch};
}

inline Instruction load(Register result, Register base, Access::Kind kind = Access::Kind::kScalar) {
  return {.length = 4,
          .address = {base},
          .results = {result},
          .accesses = {Access{.kind = kind, .loads = true}}};
}

inline Instruction compute(Operation operation, Register result, Register source) {
  return {.length = 3, .operation = operation, .sources = {source}, .results = {result}};
}

class Machine {
 public:
  // Straight code, left by its last instruction or past it.
  struct Code {
    Segment taken;
    Segment not_taken;
  };

  explicit Machine(CounterSet wanted, const Parameters& cpu = preset("zen4"))
      : cpu_(cpu),
        wanted_(wanted),
        memory_((Simulator::table_bytes(cpu) + kCodeBytes) / sizeof(uint64_t)),
        space_(reinterpret_cast<uintptr_t>(memory_.data())),
        simulator_(cpu, wanted, false, space_) {}

  const Code& code(uint64_t pc, std::vector<Instruction> instructions) {
    if (!Parts(wanted_).data) {
      for (Instruction& instruction : instructions) instruction.accesses = {};
    }
    const Segment start = start_run(pc, instructions, cpu_, Parts(wanted_), space_);
    const uint8_t no_marks = 0;
    return code_.emplace_back(
        Code{start.prefix(instructions.size(), &no_marks), start.prefix(instructions.size())});
  }

  void execute(const Segment& segment, std::initializer_list<uint64_t> words = {}) {
    trace_.push_back(segment.marker());
    trace_.insert(trace_.end(), words.begin(), words.begin() + (segment.words - 1));
  }

  // Since the last call. The latest segment is left for the next, as its target is not yet known.
  std::array<uint64_t, kCounterCount> take_counts(size_t piece_words = 1 << 20) {
    std::array<uint64_t, kCounterCount> counts = {};
    size_t done = 0;
    for (size_t end = 0; end < trace_.size();) {
      for (const size_t goal = end + piece_words; end < std::min(goal, trace_.size());) {
        end += Segment::words_of(trace_[end]);
      }
      std::span<uint64_t> rest(trace_.data() + done, end - done);
      while (Simulator::has_work(rest)) {
        Tally tally = simulator_.run(rest);
        tally.advance_to(tally.slice_instructions());
        for (size_t at = 0; at < kCounterCount; ++at) counts[at] += tally.count(Counter(at));
      }
      done = end - rest.size();
    }
    trace_.erase(trace_.begin(), trace_.begin() + static_cast<ptrdiff_t>(done));
    return counts;
  }

 private:
  static constexpr size_t kCodeBytes = 4 << 20;

  Parameters cpu_;
  CounterSet wanted_;
  std::vector<uint64_t> memory_;
  Space space_;
  Simulator simulator_;
  std::deque<Code> code_;
  std::vector<uint64_t> trace_;
};

}  // namespace perfslice::model
