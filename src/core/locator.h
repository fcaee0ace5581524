#pragma once

#include <cstdint>
#include <string>

#include "core/code_mapping.h"

namespace perfslice {

inline constexpr const char* kUnknownCode = "[unknown]";

struct Function {
  std::string name;  // Demangled; or kUnknownCode.
  std::string file;  // The binary that holds it; or kUnknownCode.
};

// Where an address lies.
struct CodePlace {
  const Function* function = nullptr;  // Never null, and the same object for the same function.
  std::string source;                  // "parse.c:120", or empty.
};

// Follows the mappings of a run. What it returns lasts as long as it does.
class Locator {
 public:
  virtual ~Locator() = default;
  virtual void code_mapped(const CodeMapping& mapping) = 0;
  virtual const CodePlace& locate(int32_t pid, uint64_t address) = 0;
};

}  // namespace perfslice
