// The measured program's code: where it is mapped, and what its functions are called.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

// Executable memory of a process. It replaces whatever it overlaps.
struct CodeMapping {
  int32_t pid = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;  // Of `start` in the file.
  std::string path;     // As in /proc/PID/maps: "[vdso]", or empty for anonymous memory.
  // Which file that was, so that a later one is not taken for it: its build id in hex, or else
  // "SIZE@TIME". Engines leave it empty.
  std::string identity;
};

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

// Where a function's code lies.
struct FunctionSite {
  std::string path;
  uint64_t offset = 0;  // In that file.
  uint64_t size = 0;
  bool resolver = false;  // It only returns the address of the real one: an IFUNC.

  bool operator==(const FunctionSite&) const = default;
};

// A function whose calls are watched.
struct Callee {
  std::string name;  // As the user gave it.
  std::vector<FunctionSite> sites;

  bool operator==(const Callee&) const = default;
};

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
