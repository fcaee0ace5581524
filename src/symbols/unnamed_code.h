// Finds the functions that have no symbol.
#pragma once

#include <libelf.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "core/code.h"

namespace perfslice {

inline constexpr const char* kStubSuffix = "@plt";
// The part of a PLT that belongs to no one function.
inline constexpr const char* kSharedStub = "[plt]";

// The executable parts of an ELF file. Addresses are the file's own.
class CodeSegments {
 public:
  CodeSegments() = default;
  CodeSegments(Elf* elf, uint64_t bias);

  Elf* elf() const { return elf_; }
  uint64_t bias() const { return bias_; }  // What libdwfl adds to an address.
  std::optional<uint64_t> offset_of(uint64_t address) const;
  std::optional<uint64_t> address_of(uint64_t offset) const;

 private:
  struct Segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
  };

  Elf* elf_ = nullptr;
  uint64_t bias_ = 0;
  std::vector<Segment> segments_;
};

// Adds the code that `symbols` leave out, and keeps them sorted: PLT stubs, as "printf@plt", and
// without a name the functions that .eh_frame or a call shows.
void add_unnamed_code(const CodeSegments& code, std::vector<Symbol>& symbols);

}  // namespace perfslice
