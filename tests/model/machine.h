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

inline InstructionTraits branch(Transfer transfer) {
  return {.length = 2, .transfer = transfer, .operation = OperationKind::kBranch};
}

inline InstructionTraits load(Register result, Register base,
                              MemoryAccess::Kind kind = MemoryAccess::Kind::kScalar) {
  return {.length = 4,
          .address = {base},
          .results = {result},
          .accesses = {MemoryAccess{.kind = kind, .loads = true}}};
}

inline InstructionTraits compute(OperationKind operation, Register result, Register source) {
  return {.length = 3, .operation = operation, .sources = {source}, .results = {result}};
}

class Machine {
 public:
  // Straight code, left by its last instruction or past it.
  struct Code {
    ModelledPassage taken;
    ModelledPassage not_taken;
  };

  explicit Machine(CounterSet wanted, const Parameters& cpu = preset("zen4"))
      : cpu_(cpu),
        wanted_(wanted),
        memory_((Simulator::table_bytes(cpu) + FetchUnit::sizes(cpu).shared +
                 FetchUnit::sizes(cpu).own + kCodeBytes) /
                sizeof(uint64_t)),
        space_(reinterpret_cast<uintptr_t>(memory_.data())),
        simulator_(cpu, wanted, false, space_),
        fetch_unit_(cpu, SimulatedParts(wanted), space_, space_) {}

  const Code& code(uint64_t pc, std::vector<InstructionTraits> instructions) {
    if (!SimulatedParts(wanted_).data) {
      for (InstructionTraits& instruction : instructions) instruction.accesses = {};
    }
    const ModelledPassage start =
        analyse_straight_code(pc, instructions, cpu_, SimulatedParts(wanted_), space_);
    const uint8_t no_events = 0;
    return code_.emplace_back(
        Code{start.prefix(instructions.size(), &no_events), start.prefix(instructions.size())});
  }

  void execute(const ModelledPassage& passage, std::initializer_list<uint64_t> words = {}) {
    trace_.push_back(passage.label());
    trace_.insert(trace_.end(), words.begin(), words.begin() + (passage.words - 1));
  }

  // Since the last call. The latest passage is left for the next, as its target is not yet known.
  std::array<uint64_t, kCounterCount> take_counts(size_t piece_words = 1 << 20) {
    std::array<uint64_t, kCounterCount> counts = {};
    size_t done = 0;
    for (size_t end = 0; end < trace_.size();) {
      for (const size_t goal = end + piece_words; end < std::min(goal, trace_.size());) {
        end += ModelledPassage::words_of(trace_[end]);
      }
      std::span<uint64_t> rest(trace_.data() + done, end - done);
      while (Simulator::has_work(rest)) {
        simulator_.read(rest, fetch_unit_.work(0));
        fetch_unit_.run(0);
        CountCursor cursor = simulator_.finish(fetch_unit_.work(0));
        cursor.advance_to(cursor.chunk_instructions());
        for (size_t at = 0; at < kCounterCount; ++at) counts[at] += cursor.count(Counter(at));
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
  FetchUnit fetch_unit_;
  std::deque<Code> code_;
  std::vector<uint64_t> trace_;
};

}  // namespace perfslice::model
