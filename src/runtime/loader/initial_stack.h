#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/loader/elf_file.h"

namespace perfslice::runtime {

using Strings = std::span<const char* const>;

// The auxiliary vector that the kernel gave the runtime.
class AuxiliaryVector {
 public:
  explicit AuxiliaryVector(const Elf64_auxv_t* entries);

  uint64_t get(uint64_t type) const;
  void set(uint64_t type, uint64_t value);
  // With the terminator.
  std::span<const Elf64_auxv_t> entries() const { return {entries_.data(), count_}; }

 private:
  std::array<Elf64_auxv_t, 64> entries_ = {};
  size_t count_ = 0;
};

struct ProgramStart {
  const char* file_name;
  Strings leading_arguments;  // A script's interpreter, and so on.
  Strings arguments;
  Strings environment;
  Range given_strings;  // The arguments and variables that the kernel gave the runtime.
  Image program;
  uint64_t interpreter_base;
  // With --reproducible: the bytes of AT_RANDOM. Addresses on the stack then do not depend on the
  // size of the environment.
  std::optional<std::array<uint64_t, 2>> fixed_random;
};

struct InitialStack {
  uint64_t pointer = 0;  // 0 if there was no memory.
  uint64_t top = 0;
};

// Overwrites the process's stack with the one that the kernel would have given the program, and
// points /proc/self/cmdline, environ and auxv and the break at the program's. The caller must be
// on another stack.
InitialStack build_initial_stack(const ProgramStart& start, AuxiliaryVector auxiliary);

}  // namespace perfslice::runtime
