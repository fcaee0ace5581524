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

// What a trace lists. Each such instruction is an *item*; for kMemory, each of its accesses.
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
  // Of each thread, from 0.
  uint64_t first_item = 0;
  uint64_t end_item = kNoEnd;
};

// The instructions that a thread runs, in order.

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
  uint8_t accesses = 0;      // None, unless the trace is of memory.
  int32_t displacement = 0;  // Of a direct branch's target, from the next instruction.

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

// A memory operand, and the values that tell what it touched.
struct TracedAccess {
  enum class Kind : uint8_t { kLoad, kStore, kModify };
  enum class Form : uint8_t {
    kScalar,  // The address.
    kString,  // The lowest address, and the size.
    kLanes,   // A bit for each lane that was on, then an address for every lane.
  };
  static constexpr size_t kMostLanes = 16;

  Kind kind = Kind::kLoad;
  Form form = Form::kScalar;
  uint8_t lanes = 0;
  uint32_t bytes = 0;  // Of the scalar, or of one lane.

  size_t values() const {
    return form == Form::kScalar ? 1 : form == Form::kString ? 2 : 1 + lanes;
  }
};

// The values of a system call.
struct TracedCall {
  static constexpr size_t kValues = 9;

  uint64_t number;
  std::array<uint64_t, 6> arguments;
  uint64_t returned;  // 0 after exit, execve, and a call that is to be restarted.
  uint64_t result;
};

// Where the instructions of a passage lie, from one of them on.
struct CodeName {
  uint32_t instruction = 0;
  const Function* function = nullptr;  // It outlives the run.
  uint64_t offset = 0;                 // Of that instruction in its file; 0 without a file.
};

// Straight code that runs from its first instruction to its last, which alone can be a taken
// branch.
struct Passage {
  static constexpr size_t kMostInstructions = 128;

  // A thread's passages are numbered as they are described. Another 0 replaces them all.
  uint32_t number = 0;
  uint64_t address = 0;
  bool taken = false;
  bool mapping_known = true;
  std::vector<TracedInstruction> instructions;
  std::vector<TracedAccess> accesses;
  std::string code;
  std::vector<CodeName> names;  // Engines leave it empty.

  // How many it has each time it runs: those of its accesses, or of the system call that it is.
  size_t values() const {
    size_t count =
        instructions.back().kind == TracedInstruction::Kind::kSyscall ? TracedCall::kValues : 0;
    for (const TracedAccess& access : accesses) count += access.values();
    return count;
  }
};

// Passages that one thread ran one after the other. A few items may lie outside the request.
struct TracePiece {
  static constexpr size_t kMostPassages = 65'536;

  uint64_t instructions = 0;  // Of the thread, before it.
  uint64_t items = 0;
  std::span<const uint32_t> passages;
  std::span<const uint64_t> values;
  uint64_t next_address = 0;  // The target, if it ends with an indirect branch or a return.
};

// A basic block: from where control came in, to the next branch.
struct CodeBlock {
  // Of its file among those that its process mapped, from 1 for the program itself; 0 without a
  // file.
  uint32_t load_order = 0;
  std::string path;
  uint64_t offset = 0;  // In the file, or else its address.
};

struct BlockCount {
  uint32_t block;
  uint64_t instructions;
};

// Where the instructions of one row ran.
struct BlockVector {
  uint64_t clock = 0;  // The thread's cumulative count of the clock, at the end of the row.
  // The blocks of a run are numbered from 0 as they come here, whatever their thread or process.
  std::span<const CodeBlock> new_blocks;
  std::span<const BlockCount> counts;  // In the order of their numbers. None is 0.
};

}  // namespace perfslice
