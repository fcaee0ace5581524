#include "symbols/symbolizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "core/text.h"
#include "symbols/binary.h"
#include "symbols/function_names.h"
#include "symbols/perf_map.h"

namespace perfslice {
namespace {

constexpr size_t kNoSymbol = SIZE_MAX;
constexpr int32_t kKernelPid = -1;

bool is_file(const std::string& path) {
  return path.starts_with('/') && !path.starts_with("/memfd:") && !path.starts_with("/dev/zero");
}

std::string listed(const std::vector<std::string>& paths) {
  constexpr size_t kMostNamed = 3;
  std::string text;
  for (size_t index = 0; index < std::min(paths.size(), kMostNamed); ++index) {
    text.append(index == 0 ? "" : ", ") += in_quotes(paths[index]);
  }
  if (paths.size() > kMostNamed) text += fmt::format(" and {} more", paths.size() - kMostNamed);
  return text;
}

}  // namespace

Symbolizer::Symbolizer(Options options)
    : options_(options),
      nowhere_(intern(kUnknownCode, kUnknownCode, "")),
      kernel_(intern(kUnknownCode, "[kernel]", "")) {}

Symbolizer::Module& Symbolizer::module_of(const std::string& path, const std::string& identity) {
  Module& module = modules_[{path, identity}];
  module.path = path;
  module.identity = identity;
  return module;
}

void Symbolizer::add_symbols(SymbolTable table) {
  std::vector<Symbol>& symbols = module_of(table.path, table.identity).symbols;
  std::ranges::move(table.symbols, std::back_inserter(symbols));
}

void Symbolizer::code_mapped(const CodeMapping& mapping) {
  ++epoch_;
  processes_[mapping.pid].assign(
      mapping.start, mapping.end,
      {&module_of(mapping.path, mapping.identity), mapping.start - mapping.offset});
}

void Symbolizer::open_binary(Module& module) {
  std::vector<std::string>* problem = nullptr;
  if (module.identity.empty() && !options_.same_host) {
    problem = &foreign_;
  } else if (module.binary = Binary::open(module.path); !module.binary) {
    problem = &missing_;
  } else if (module.identity.empty()) {
    unidentified_.push_back(module.path);
  } else if (!same_identity(module.identity, module.binary->identity())) {
    module.binary.reset();
    problem = &changed_;
  }
  if (problem != nullptr && module.symbols.empty()) problem->push_back(module.path);
}

void Symbolizer::index(Module& module) {
  for (size_t at = 0; at < module.symbols.size(); ++at) {
    const Symbol& symbol = module.symbols[at];
    module.by_offset.assign(symbol.offset, symbol.offset + symbol.size, at);
  }
  module.loaded = true;
}

void Symbolizer::load(Module& module) {
  if (is_file(module.path)) open_binary(module);
  if (module.binary && module.symbols.empty()) module.symbols = module.binary->functions();
  // Each Binary holds a descriptor, and a build may run thousands of programs.
  if (!options_.sources) module.binary.reset();
  index(module);
}

const CodePlace& Symbolizer::intern(const std::string& name, const std::string& file,
                                    const std::string& source) {
  const Function* function =
      &functions_.try_emplace({name, file}, Function{name, file}).first->second;
  return places_.try_emplace({function, source}, CodePlace{function, source}).first->second;
}

const CodePlace& Symbolizer::place_of(Module& module, size_t symbol) {
  const CodePlace*& place = module.places[symbol];
  if (place == nullptr) {
    place = &intern(symbol == kNoSymbol ? kUnknownCode : demangled(module.symbols[symbol].name),
                    module.path.empty() ? "[anonymous]" : module.path, "");
  }
  return *place;
}

const CodePlace& Symbolizer::locate_in(Module& module, uint64_t offset) {
  constexpr size_t kMostRemembered = 1'000'000;
  if (const auto known = module.lines.find(offset); known != module.lines.end()) {
    return *known->second;
  }
  if (!module.loaded) load(module);
  const size_t* symbol = module.by_offset.find(offset);
  const CodePlace* place = &place_of(module, symbol != nullptr ? *symbol : kNoSymbol);
  if (module.binary) {
    place = &intern(place->function->name, place->function->file, module.binary->source_at(offset));
  }
  if (module.lines.size() < kMostRemembered) module.lines.emplace(offset, place);
  return *place;
}

const CodePlace* Symbolizer::locate_jitted(int32_t pid, uint64_t address) {
  Module& jit = jits_[pid];
  if (!jit.loaded) {
    jit.path = fmt::format("/tmp/perf-{}.map", pid);
    PerfMap map = options_.same_host ? read_perf_map(jit.path) : PerfMap();
    const bool timely = map.modified >= options_.earliest && map.modified <= options_.latest;
    if (!timely && !map.symbols.empty()) untimely_.push_back(jit.path);
    jit.symbols = std::move(map.symbols);
    index(jit);
  }
  const size_t* symbol = jit.by_offset.find(address);
  return symbol != nullptr ? &place_of(jit, *symbol) : nullptr;
}

const CodePlace& Symbolizer::locate(int32_t pid, uint64_t address) {
  if (std::exchange(recent_pid_, pid) != pid) ++epoch_;
  Recent& recent = recent_[(address ^ address >> 14) & (recent_.size() - 1)];
  if (recent.address != address || recent.epoch != epoch_) {
    recent = {address, epoch_, &look_up(pid, address)};
  }
  return *recent.place;
}

const CodePlace& Symbolizer::look_up(int32_t pid, uint64_t address) {
  if (address == 0) return nowhere_;
  const Mapped* mapped = processes_[pid].find(address);
  if (mapped == nullptr &&
      (address >> 63 != 0 || processes_[kKernelPid].find(address) != nullptr)) {
    return kernel_;
  }
  if (mapped == nullptr || !is_file(mapped->module->path)) {
    if (const CodePlace* jitted = locate_jitted(pid, address)) return *jitted;
  }
  return mapped != nullptr ? locate_in(*mapped->module, address - mapped->bias) : nowhere_;
}

std::vector<std::string> Symbolizer::notices() const {
  std::vector<std::string> lines;
  const auto add = [&](const std::vector<std::string>& paths, const char* before,
                       const char* after) {
    if (!paths.empty()) lines.push_back(before + listed(paths) + after);
  };
  add(changed_, "functions are unknown in what has changed since the recording, by its build id: ",
      "; `record --symbols` keeps their names");
  add(missing_, "functions are unknown in what is missing or cannot be read: ", "");
  add(foreign_, "functions are unknown in another machine's files that have no build id: ", "");
  add(unidentified_, "names may be wrong, since no build id was recorded for ", "");
  add(untimely_, "names may be another process's, since the run did not write ", "");
  return lines;
}

}  // namespace perfslice
