#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

struct Symbol {
  uint64_t offset = 0;  // In the file, so that it holds wherever that is mapped.
  uint64_t size = 0;
  std::string name;  // Mangled.
};

// Functions of one binary, by offset.
struct SymbolTable {
  std::string path;
  std::string identity;  // As in CodeMapping.
  std::vector<Symbol> symbols;
};

}  // namespace perfslice
