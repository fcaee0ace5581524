#pragma once

#include <cstdint>
#include <ctime>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/code.h"
#include "core/range_map.h"
#include "symbols/binary.h"

namespace perfslice {

// Resolves addresses to functions, using the binaries on this machine, a recording's symbol tables,
// and JIT map files. It leaves a function unknown rather than take it from the wrong file.
class Symbolizer final : public Locator {
 public:
  struct Options {
    bool sources = false;  // Look up source lines too, which is slower.
    // Whether the run was on this machine, so that files without an identity can be trusted.
    bool same_host = true;
    // The run's time span. A JIT map written outside it may be another process's, as pids repeat.
    time_t earliest = 0;
    time_t latest = std::numeric_limits<time_t>::max();
    bool live = false;  // The run goes on, so JIT maps may grow.
  };

  explicit Symbolizer(Options options);

  // Recorded names are preferred to the binary's, and stand in if it has changed since. More of a
  // file's may come at any time.
  void add_symbols(SymbolTable table);

  void code_mapped(const CodeMapping& mapping) override;
  const CodePlace& locate(int32_t pid, uint64_t address) override;
  // The source and the inlining are valid until the next call, and need Options::sources.
  CodeOrigin origin_of(int32_t pid, uint64_t address) override;

  // The symbols of files that locate() has first used since the last call.
  std::vector<SymbolTable> take_used_symbols();

  // Why functions are unknown, or may be wrong.
  std::vector<std::string> notices() const;

 private:
  // Code in a file, or what a JIT made in one process.
  struct Module {
    std::string path;
    std::string identity;
    uint32_t number = 0;
    bool loaded = false;
    bool has_binary = false;       // The right file is on this machine.
    std::optional<Binary> binary;  // Only while it is among the most recently opened.
    std::vector<Symbol> symbols;
    RangeMap<size_t> by_offset;                           // Into `symbols`.
    std::unordered_map<size_t, const CodePlace*> places;  // By symbol; without source lines.
    std::unordered_map<uint64_t, const CodePlace*> lines;
    uint64_t map_bytes = 0;  // How much of a JIT's map has been read.
  };
  // An address in a module, which is null if there is none.
  struct Located {
    Module* module;
    uint64_t offset;
  };
  struct Mapped {
    Module* module;
    uint64_t bias;  // Address minus file offset.
  };

  struct Recent {
    uint64_t address = 0;
    uint64_t epoch = 0;
    const CodePlace* place = nullptr;
  };

  const CodePlace& look_up(int32_t pid, uint64_t address);
  Module& module_of(const std::string& path, const std::string& identity);
  void load(Module& module);
  void add(std::vector<Symbol> symbols, Module& module);
  SourcePlace source_in(Module& module, uint64_t offset);
  Located find(int32_t pid, uint64_t address);
  Module* jit_with(int32_t pid, uint64_t address);
  const CodePlace& locate_in(Module& module, uint64_t offset);
  const CodePlace& place_of(Module& module, const size_t* symbol);
  const CodePlace& intern(const Function& function, const std::string& source);

  Options options_;
  std::map<std::pair<std::string, std::string>, Module> modules_;
  std::unordered_map<int32_t, RangeMap<Mapped>> processes_;
  std::unordered_map<int32_t, Module> jits_;
  std::deque<Module*> with_binaries_;
  std::map<Module*, std::vector<Symbol>> used_;
  std::map<std::pair<std::string, std::string>, Function> functions_;
  std::map<std::pair<const Function*, std::string>, CodePlace> places_;
  const CodePlace& nowhere_;
  const CodePlace& kernel_;
  // A lookup cache, since most rows end in the same few loops. Changing process or mappings starts
  // a new epoch, which invalidates it.
  std::vector<Recent> recent_;
  uint64_t epoch_ = 1;
  int32_t recent_pid_ = 0;
  std::vector<std::string> changed_, missing_, unidentified_, foreign_, untimely_;
};

}  // namespace perfslice
