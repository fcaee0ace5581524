// The measured program's code: where it is mapped, and what its functions are called.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfslice {

// An executable mapping of a process. A new mapping replaces any that it overlaps.
struct CodeMapping {
  int32_t pid = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;  // File offset of `start`.
  std::string path;     // As in /proc/PID/maps: "[vdso]", or empty for anonymous memory.
  // Identifies the file's contents, so that a rebuilt file is not mistaken for it: the build id in
  // hex, or else "SIZE@TIME". Engines leave it empty.
  std::string identity;
};

struct Symbol {
  uint64_t offset = 0;  // File offset, so independent of where the file is mapped.
  uint64_t size = 0;
  std::string name;  // Mangled.
};

// The functions of one binary, sorted by offset.
struct SymbolTable {
  std::string path;
  std::string identity;  // As in CodeMapping.
  std::vector<Symbol> symbols;
};

// Where a function's code lies.
struct FunctionSite {
  std::string path;
  uint64_t offset = 0;  // File offset in `path`.
  uint64_t size = 0;
  bool resolver = false;  // An IFUNC resolver, which returns the real function's address.

  bool operator==(const FunctionSite&) const = default;
};

// A function named by `call:NAME` or --region.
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

// The function and source line of an address.
struct CodePlace {
  const Function* function = nullptr;  // Never null, and the same object for the same function.
  std::string source;                  // "parse.c:120", or empty.
};

// Maps addresses to functions, given a run's mappings. Results live as long as the Locator.
class Locator {
 public:
  virtual ~Locator() = default;
  virtual void code_mapped(const CodeMapping& mapping) = 0;
  virtual const CodePlace& locate(int32_t pid, uint64_t address) = 0;
};

}  // namespace perfslice
