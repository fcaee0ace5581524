// Profiles: counts by instruction, by call stack and by call.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/layout.h"

namespace perfslice {

// The code that a run's profile refers to. Everything has a number, its index here, and only ever
// refers to what was added before it. It needs no binary to be understood.
struct ProfiledCode {
  struct Function {
    uint32_t name = 0;  // These two are numbers of texts.
    uint32_t binary = 0;
    bool named = true;  // As in perfslice::Function.
    bool inlined = false;
  };
  struct Instruction {
    uint64_t offset = 0;    // In the binary; or the address, if there is none.
    uint32_t function = 0;  // Never an inlined one.
    uint32_t source = 0;    // A text.
    uint32_t line = 0;
    uint8_t length = 0;  // Of `code`. In a sampled profile, that goes on past the instruction.
    std::array<char, 15> code = {};
  };
  // Instructions that run one after another: a range in `members`.
  struct Block {
    uint32_t begin = 0;
    uint32_t end = 0;
  };
  // A function under a chain of callers. No function appears twice in a chain, unless it is
  // inlined.
  struct Context {
    uint32_t parent = 0;
    uint32_t function = 0;
  };
  // A call, or a tail call.
  struct Call {
    uint32_t instruction = 0;
    uint32_t callee = 0;
  };

  // The first three instructions, each with a function of the same number, stand for no code. The
  // second and third are the callers of a stack's first function and of a signal handler.
  enum : uint32_t { kUnknown, kStart, kSignal, kFirstReal };
  static constexpr uint32_t kRoot = 0;  // The empty context.

  explicit ProfiledCode(std::vector<size_t> recorded_columns);

  size_t width() const { return columns.size(); }
  const std::string& name_of(uint32_t function) const { return texts[functions[function].name]; }
  const std::string& binary_of(uint32_t function) const {
    return texts[functions[function].binary];
  }

  std::vector<size_t> columns;     // The job's column for each count of the profile.
  std::vector<std::string> texts;  // The first is empty.
  std::vector<Function> functions;
  std::vector<Instruction> instructions;
  std::vector<Block> blocks;
  std::vector<uint32_t> members;  // Instructions.
  std::vector<uint8_t> weights;   // For each member, what one execution adds to each count.
  std::vector<Context> contexts;
  std::vector<Call> calls;
};

// The columns that --profile breaks down, with `instructions` first.
std::vector<size_t> profiled_columns(const Layout& layout);

// Numbered things, each with the same number of counts.
struct CountList {
  std::vector<uint32_t> ids;
  std::vector<uint64_t> counts;
};

// Where one row's events happened. `blocks` and `instructions` together hold each event once, and
// so does `contexts`.
struct RowProfile {
  std::shared_ptr<const ProfiledCode> code;
  CountList blocks;  // One count: how often it ran to its end.
  CountList instructions;
  CountList contexts;
  // How often it was made, then the counts while it was the callee's outermost call on the stack.
  CountList calls;
};

}  // namespace perfslice
