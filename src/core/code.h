// The measured program's code: where it is mapped, and what its functions are called.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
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
  std::string name;  // Mangled; empty if the file is stripped of it.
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
  // False if only its place is known. Its name is then like "python3.11+0x4a2b0".
  bool named = true;
};

// The function and source line of an address.
struct CodePlace {
  const Function* function = nullptr;  // Never null, and the same object for the same function.
  std::string source;                  // "parse.c:120", or empty.
};

// A function that the compiler put inside another.
struct Inlining {
  const Inlining* outer = nullptr;  // Null if it lies directly in the real function.
  std::string name;                 // Demangled.
};

// All that is known of one instruction.
struct CodeOrigin {
  const Function* function = nullptr;  // As in CodePlace.
  // With `offset`, this identifies the instruction in all processes.
  uint32_t module = 0;
  uint64_t offset = 0;  // File offset, or the address if there is no file.
  bool is_entry = false;
  bool is_stub = false;  // It only leads on to another function, as the PLT does.
  std::string_view source;
  uint32_t line = 0;
  const Inlining* inlining = nullptr;  // The innermost.
  bool is_cold = false;   // It is the seldom used part of another function, and runs in its frame.
  std::string_view code;  // The bytes from here on, if they are known.
};

// Maps addresses to functions, given a run's mappings. Results live as long as the Locator.
class Locator {
 public:
  virtual ~Locator() = default;
  virtual void code_mapped(const CodeMapping& mapping) = 0;
  virtual const CodePlace& locate(int32_t pid, uint64_t address) = 0;
  virtual CodeOrigin origin_of(int32_t pid, uint64_t address) = 0;
};

}  // namespace perfslice
