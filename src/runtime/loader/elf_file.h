#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"
#include "runtime/support/system.h"
#include "runtime/translator/code_memory.h"

namespace perfslice::runtime {

// Where an ELF file has been put.
struct Image {
  Range span;
  uint64_t bias = 0;  // Added to the file's addresses.
  uint64_t entry = 0;
  uint64_t headers = 0;
  uint64_t header_count = 0;
  bool position_independent = false;
  bool executable_stack = false;
};

// The headers of a program or its interpreter.
class ElfFile {
 public:
  enum class Kind : uint8_t { kUsable, kOtherArchitecture, kNotElf };

  explicit ElfFile(const UniqueFd& file);

  Kind kind() const { return kind_; }
  // Null if there is none.
  const Elf64_Phdr* find_segment(uint32_t type) const;

  // Where it must be put; 0 if it is position-independent.
  uint64_t fixed_begin() const;

  // Maps it as the kernel would, and notes its code. Returns 0 or an errno.
  int map(CodeMemory& memory, Image& image) const;

 private:
  std::span<const Elf64_Phdr> segments() const { return {segments_.data(), header_.e_phnum}; }
  int reserve(Image& image) const;
  int map_segment(const Elf64_Phdr& segment, uint64_t bias, CodeMemory& memory) const;

  const UniqueFd& file_;
  Kind kind_ = Kind::kNotElf;
  Elf64_Ehdr header_ = {};
  std::array<Elf64_Phdr, 256> segments_;
};

}  // namespace perfslice::runtime
