#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/counter.h"
#include "model/replay_chunk.h"
#include "runtime/meter/row_writer.h"
#include "wire/path.h"

namespace perfslice::runtime {

// For a profile: gathers a thread's steps (wire/path.h), and sends them in packets. The tool
// follows the stack from them on another core.
class StepWriter {
 public:
  // So many passages may be added after make_room().
  static constexpr size_t kMostAtOnce = 1024;
  // It needs this much `memory`.
  static constexpr size_t kBytes = 32 << 10;

  StepWriter() = default;
  StepWriter(RowWriter& rows, uint64_t memory, int32_t stack_pointer_distance,
             model::CounterSet counters);

  // For the loop that adds many passages, which keeps a copy in registers.
  struct Cursor {
    uint32_t* step;
    uint32_t* stack_pointer;
    int32_t distance;

    // `label` is the place in the trace. `stack_pointers` is 0 or 1.
    void add(uint32_t number, const void* label, uint32_t stack_pointers) {
      *step++ = number;
      __builtin_memcpy(stack_pointer, static_cast<const uint8_t*>(label) + distance,
                       sizeof(uint32_t));
      stack_pointer += stack_pointers;
    }
    // Comes just before add(), if only some of the passage has run.
    void note_part(size_t begin, size_t end) { *step++ = wire::kPartStep | begin << 8 | end; }
  };
  Cursor& make_room();

  void set_counted(bool counted) { counted_ = counted; }
  // Prepares charge() for the instructions of a chunk from `begin` on.
  void seek(const model::ReplayChunk& chunk, size_t begin);
  // Adds what the models found in these instructions of the passage that was added last.
  void charge(const model::ReplayChunk& chunk, const model::ExecutedPassage& executed, size_t begin,
              size_t end);
  // Tells the tool the counts that follow from the instructions alone, before a passage is
  // described.
  void describe_sums(const model::ModelledPassage& passage, size_t instructions, bool taken);

  // This one does not touch the channel, so the thread need not be running.
  void note_handler(wire::HandlerEdge edge);
  void flush(uint64_t cycles = 0, uint64_t ticks = 0);

 private:
  void add_charge(size_t instruction, model::CounterSet counters, uint64_t amount);

  RowWriter* rows_ = nullptr;
  uint32_t* steps_ = nullptr;
  uint32_t* stack_pointers_ = nullptr;
  Cursor cursor_ = {};
  bool counted_ = false;
  model::CounterSet counters_ = 0;
  std::array<const model::Incident*, model::ReplayChunk::kLists> incidents_ = {};
  std::array<wire::HandlerEdge, 16> edges_ = {};
  size_t edge_count_ = 0;
};

}  // namespace perfslice::runtime
