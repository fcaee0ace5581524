#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/code.h"
#include "symbols/source_index.h"
#include "symbols/unnamed_code.h"

struct Dwfl;
struct Dwfl_Module;

namespace perfslice {

inline constexpr const char* kVdso = "[vdso]";

// An ELF file, with the debug information that its build id, .gnu_debuglink or MiniDebugInfo leads
// to. That comes from the network only if DEBUGINFOD_URLS is set.
class Binary {
 public:
  // Returns nullopt unless `path` is a readable, regular ELF file, or kVdso.
  static std::optional<Binary> open(const std::string& path);

  const std::string& identity() const { return identity_; }  // As in CodeMapping.
  // Sorted by offset, with one name for each function. PLT stubs and functions without a symbol are
  // among them.
  std::vector<Symbol> functions() const;
  struct EntryPoint {
    Symbol symbol;
    bool resolver;  // As in FunctionSite.
  };
  // Every function and code label, including aliases.
  std::vector<EntryPoint> entry_points() const;
  std::string interpreter() const;  // PT_INTERP; empty if there is none.
  // The result lives as long as this object.
  SourcePlace source_at(uint64_t offset);
  std::string_view code_at(uint64_t offset) const;

 private:
  struct Candidate;

  Binary();
  std::vector<Candidate> candidates() const;
  static std::vector<Symbol> resolve(std::vector<Candidate> candidates);

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  CodeSegments segments_;
  std::optional<SourceIndex> sources_;
  std::string identity_;
};

// A cache of file identities (see CodeMapping::identity). Each version of a file is read once.
class Identities {
 public:
  // Empty if `path` is not an ELF file.
  std::string of(const std::string& path);

 private:
  // The device, the inode, and the time of the last change.
  std::map<std::tuple<uint64_t, uint64_t, int64_t, int64_t>, std::string> known_;
};

// Older versions of perf pad a short build id with zeros.
bool same_identity(std::string_view recorded, std::string_view present);

}  // namespace perfslice
