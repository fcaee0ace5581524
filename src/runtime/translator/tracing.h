// Code that traces counts nothing. For each passage it writes a label, and then the addresses of
// its accesses if those are wanted. The label is a ModelledPassage's (model/passage.h) if there are
// models, and otherwise a PassageTable's. r11 is the position in the trace, in bytes from the end
// of the budget. None of this changes the flags.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/passage.h"
#include "runtime/support/arena.h"
#include "runtime/translator/assembly.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/examiner.h"
#include "runtime/translator/passage_table.h"

namespace perfslice::runtime {

class TraceEmitter {
 public:
  constexpr TraceEmitter() = default;
  void configure(const wire::Config& config);

  // Call it first for each fragment.
  void examine(std::span<const DecodedInstruction> instructions, Arena& records);

  // Emitted before a block: takes the block's room in the trace, and writes the label of the
  // passage that ends with it. If the passage goes on, the next block overwrites that label.
  void begin_block(Assembly& code, size_t begin, size_t end);
  // Emitted where control falls past the last instruction so far, which may be a branch not taken.
  void fall_out(Assembly& code);

  void before(Assembly& code, size_t instruction) const;
  void after(Assembly& code, size_t instruction) const;

 private:
  void start_straight_code(size_t first);
  void write_label(Assembly& code, size_t end, bool taken);
  int32_t bytes_before(size_t word) const;
  int32_t offset_of(size_t word) const;
  size_t first_word(size_t instruction) const {
    return words_before_[instruction - straight_begin_];
  }
  void store_address(Assembly& code, const MemoryOperand& operand, int32_t plus, size_t word) const;
  void add_segment_base(Assembly& code, const MemoryOperand& operand, size_t word) const;
  void store_lanes(Assembly& code, const MemoryOperand& operand, size_t word) const;

  model::Parameters cpu_ = {};
  model::SimulatedParts parts_;
  bool modelled_ = false;
  bool data_ = false;  // Accesses are traced.
  wire::PathRequest path_ = {};
  int32_t stack_pointer_distance_ = 0;

  std::span<const DecodedInstruction> instructions_;
  Arena* records_ = nullptr;
  std::array<model::InstructionTraits, kMaxFragmentInstructions> examined_ = {};
  std::array<MemoryOperands, kMaxFragmentInstructions> operands_ = {};
  size_t straight_begin_ = 0;
  size_t straight_end_ = 0;
  model::ModelledPassage modelled_start_ = {};
  PassageRecord passage_ = {};
  // For each instruction: the passage's words before it, with the label.
  std::array<uint16_t, kMaxFragmentInstructions + 1> words_before_ = {};
  int32_t bytes_taken_ = 0;  // The room that the current passage has taken so far.
};

}  // namespace perfslice::runtime
