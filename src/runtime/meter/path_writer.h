#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "model/replay_chunk.h"
#include "runtime/meter/row_writer.h"
#include "runtime/meter/step_writer.h"
#include "runtime/translator/context.h"
#include "runtime/translator/passage_table.h"
#include "runtime/translator/trace_layout.h"
#include "wire/path.h"

namespace perfslice::runtime {

// The sums of some events in one word, in lanes of equal width, so that one addition adds them all.
class EventLanes {
 public:
  EventLanes() = default;
  explicit EventLanes(wire::EventSet events);

  // Instructions come first.
  std::span<const wire::Event> events() const { return {events_.data(), count_}; }
  // How many passages can be summed without overflow.
  size_t most_passages() const { return mask_ / kMaxFragmentInstructions; }

  uint64_t sums_of(const PassageRecord& passage) const;
  uint64_t lane(uint64_t sums, size_t at) const { return sums >> at * width_ & mask_; }

 private:
  std::array<wire::Event, 8> events_ = {};
  uint8_t count_ = 0;
  uint8_t width_ = 0;
  uint64_t mask_ = 0;
};

// The events of a passage's instruction.
inline uint8_t events_at(const PassageRecord& passage, size_t at) {
  const bool taken = passage.taken && at + 1 == passage.size;
  return passage.first[at].events | (taken ? bit(wire::kTakenBranches) : 0);
}

// Tells the tool which passages a thread runs: how often for block vectors, or in order for a
// trace or a profile. For landmarks it only sums their events. The thread's rows must all be
// confirmed, and its mappings sent.
class PathWriter {
 public:
  static uint64_t bytes_needed(const wire::Config& config);

  PathWriter() = default;
  PathWriter(const wire::Config& config, uint64_t memory, RowWriter& rows, wire::Channel& channel);

  bool active() const { return counts_rows() || for_trace(); }
  // The tool needs to know exactly what ran in each row.
  bool counts_rows() const { return for_vectors() || for_profile(); }
  bool for_profile() const { return request_.use == wire::PathUse::kProfile; }
  bool for_vectors() const { return request_.use == wire::PathUse::kVectors; }
  bool for_trace() const { return request_.use == wire::PathUse::kTrace; }
  const EventLanes& lanes() const { return lanes_; }
  StepWriter& steps() { return steps_; }

  // Before the thread enters translated code.
  void resume();
  // Sends what it has held back.
  void flush();

  // The runtime is about to execute the instruction at the Context's rip, after `instructions`
  // others.
  void begin_instruction(const Context& context, uint8_t events, uint8_t length,
                         uint64_t instructions);
  // This one does not touch the channel, so the thread need not be running.
  void end_instruction(const Context& context);
  void take_instruction_back();

  // For block vectors and profiles, with labels that still lie in the trace. Returns the sums of
  // these passages, in lanes().
  uint64_t count(std::span<const uint32_t> labels);
  void count_part(const uint32_t& label, size_t begin, size_t end) {
    count_part(label, &label, begin, end);
  }
  // Counts the chunk's instructions from `begin` to `end`.
  void count(const model::ReplayChunk& chunk, size_t begin, size_t end);

  // For a trace. Each overwrites its words, and returns how many instructions they stand for, after
  // the thread's first `instructions`.
  uint64_t send(std::span<uint32_t> whole, uint64_t next_pc, uint64_t instructions);
  uint64_t send_cut_short(std::span<uint32_t> words, uint32_t not_executed, uint64_t instructions);

  std::span<uint32_t> last_passage(std::span<uint32_t> words);

 private:
  // The size of a passage in a trace.
  struct PassageSizes {
    uint16_t instructions;
    uint16_t items;
    uint32_t words;  // 32-bit words, with the label.
  };
  struct TraceTotals {
    uint64_t instructions;
    uint64_t items;

    // Adds a passage, and returns its words.
    uint32_t pass(PassageSizes sizes) {
      instructions += sizes.instructions;
      items += sizes.items;
      return sizes.words;
    }
  };
  struct Entry {
    union {
      uint64_t sums;
      PassageSizes sizes;
    };
    union {
      uint32_t
          minus_times;  // Counted down, so that the borrow of one `sub` tells of the first time.
      uint32_t stack_pointers;  // For a profile: 0 or 1.
    };
    uint32_t ordinal;  // The tool's number for it plus 1, or 0 until it has been described.
  };
  static_assert(sizeof(Entry) == PassageTable::kLabelStep);

  static constexpr size_t kMostTouched = kPathListBytes / sizeof(uint32_t);

  Entry& entry_of(uint32_t label) const { return *pointer_to<Entry>(table_ + label); }
  PassageSizes sizes_of(uint32_t label) const;
  PassageSizes sum_of(std::span<const uint32_t> labels) const;
  PassageSizes measure(const PassageRecord& passage, size_t instructions) const;
  uint32_t number_of(uint32_t label);
  void describe(uint32_t label);
  void touch(uint32_t label);
  uint64_t add_steps(std::span<const uint32_t> labels);
  void count_part(uint32_t label, const void* place, size_t begin, size_t end);
  uint64_t end_item() const;
  uint32_t* pass_over(uint32_t* at, const uint32_t* last, uint64_t end_item,
                      TraceTotals& totals) const;
  uint32_t* send_some(uint32_t* at, const uint32_t* last, uint64_t last_pc, TraceTotals& totals);

  wire::PathRequest request_ = {};
  RowWriter* rows_ = nullptr;
  wire::Channel* channel_ = nullptr;
  EventLanes lanes_;
  StepWriter steps_;

  uint64_t table_ = 0;
  uint64_t table_end_ = 0;
  uint32_t generation_ = 0;
  uint32_t described_ = 0;

  uint32_t* touched_ = nullptr;  // The labels that have run since the last flush.
  size_t touched_count_ = 0;
  uint64_t unsent_passages_ = 0;
  bool sent_much_ = false;

  // These are about the instruction that the runtime is executing.
  bool instruction_sent_ = false;
  uint32_t instruction_items_ = 0;
  uint64_t instruction_pc_ = 0;
  std::optional<uint64_t> result_;
};

}  // namespace perfslice::runtime
