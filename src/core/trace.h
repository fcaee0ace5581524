// Which instructions a thread ran: in order as a trace, or summed as basic-block vectors.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "core/code.h"

namespace perfslice {

// What a trace lists. Each listed instruction is an *item*; for kMemory, each access is one.
enum class Traced : uint8_t {
  kInstructions,
  kBranches,
  kCalls,
  kReturns,
  kCallsAndReturns,
  kMemory,
  kSyscalls,
};
inline constexpr std::array kTracedNames = {"instructions",  "branches", "calls",   "returns",
                                            "calls,returns", "memory",   "syscalls"};

struct TraceRequest {
  static constexpr uint64_t kNoEnd = std::numeric_limits<uint64_t>::max();

  Traced what = Traced::kInstructions;
  // The range of items to list, counted from 0 in each thread.
  uint64_t first_item = 0;
  uint64_t end_item = kNoEnd;
};

// One instruction of a Passage.

struct TracedInstruction {
  enum class Kind : uint8_t {
    kPlain,
    kConditional,
    kJump,
    kCall,
    kIndirectJump,
    kIndirectCall,
    kReturn,
    kSyscall,
  };

  uint8_t length = 0;
  Kind kind = Kind::kPlain;
  uint8_t accesses = 0;      // Memory operands; 0 unless the trace is of memory.
  int32_t displacement = 0;  // A direct branch's target, relative to the next instruction.

  bool branches() const { return kind != Kind::kPlain && kind != Kind::kSyscall; }
  bool calls() const { return kind == Kind::kCall || kind == Kind::kIndirectCall; }
  bool direct() const { return branches() && kind <= Kind::kCall; }

  size_t items(Traced what) const {
    switch (what) {
      case Traced::kInstructions:
        return 1;
      case Traced::kBranches:
        return branches() ? 1 : 0;
      case Traced::kMemory:
        return accesses;
      case Traced::kSyscalls:
        return kind == Kind::kSyscall ? 1 : 0;
      default:
        return (calls() && what != Traced::kReturns) ||
                       (kind == Kind::kReturn && what != Traced::kCalls)
                   ? 1
                   : 0;
    }
  }
};

// A memory operand. Its form says which entries it has in TracePiece::values.
struct TracedAccess {
  enum class Kind : uint8_t { kLoad, kStore, kModify };
  enum class Form : uint8_t {
    kScalar,  // The address.
    kString,  // The lowest address, and the size.
    kLanes,   // A mask of the enabled lanes, then an address for every lane.
  };
  static constexpr size_t kMostLanes = 16;

  Kind kind = Kind::kLoad;
  Form form = Form::kScalar;
  uint8_t lanes = 0;
  uint32_t bytes = 0;  // The size of the scalar, or of one lane.

  size_t values() const {
    return form == Form::kScalar ? 1 : form == Form::kString ? 2 : 1 + lanes;
  }
};

// The entries of a system call in TracePiece::values.
struct TracedCall {
  static constexpr size_t kValues = 9;

  uint64_t number;
  std::array<uint64_t, 6> arguments;
  uint64_t returned;  // 0 after exit, execve, and a call that is to be restarted.
  uint64_t result;
};

// The function that contains a passage's instructions, from index `instruction` on.
struct CodeName {
  uint32_t instruction = 0;
  const Function* function = nullptr;  // The pointee outlives the run.
  uint64_t offset = 0;                 // That instruction's file offset; 0 if there is no file.
};

// Straight-line code that runs from start to end. Only its last instruction can be a taken branch.
struct Passage {
  static constexpr size_t kMostInstructions = 128;

  // Passages are numbered per thread, in order. A new number 0 discards all earlier passages.
  uint32_t number = 0;
  uint64_t address = 0;
  bool taken = false;
  bool mapping_known = true;
  std::vector<TracedInstruction> instructions;
  std::vector<TracedAccess> accesses;
  std::string code;
  std::vector<CodeName> names;  // Engines leave it empty.

  // The entries that each execution adds to TracePiece::values, for its accesses or system call.
  size_t values() const {
    size_t count =
        instructions.back().kind == TracedInstruction::Kind::kSyscall ? TracedCall::kValues : 0;
    for (const TracedAccess& access : accesses) count += access.values();
    return count;
  }
};

// Consecutive passages that one thread ran. A few items may lie outside the requested range.
struct TracePiece {
  static constexpr size_t kMostPassages = 65'536;

  uint64_t instructions = 0;  // How many the thread ran before this piece.
  uint64_t items = 0;
  std::span<const uint32_t> passages;
  std::span<const uint64_t> values;
  uint64_t next_address = 0;  // The target, if the piece ends with an indirect branch or a return.
};

// A basic block: from the point where control entered, to the next branch.
struct CodeBlock {
  // The position of its file in the order that the process mapped them; the program itself is 1. 0
  // if there is no file.
  uint32_t load_order = 0;
  std::string path;
  uint64_t offset = 0;  // File offset, or the address if there is no file.
};

struct BlockCount {
  uint32_t block;
  uint64_t instructions;
};

// A basic-block vector: how many of one row's instructions ran in each block.
struct BlockVector {
  uint64_t clock = 0;  // The thread's cumulative count of the clock, at the end of the row.
  // Blocks not seen before. A run's blocks are numbered from 0 in the order that they appear here,
  // across all threads and processes.
  std::span<const CodeBlock> new_blocks;
  std::span<const BlockCount> counts;  // Sorted by block number. No count is 0.
};

}  // namespace perfslice
