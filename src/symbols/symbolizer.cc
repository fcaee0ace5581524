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
      nowhere_(intern({kUnknownCode, kUnknownCode}, "")),
      kernel_(intern({kUnknownCode, "[kernel]"}, "")) {}

Symbolizer::Module& Symbolizer::module_of(const std::string& path, const std::string& identity) {
  Module& module = modules_[{path, identity}];
  if (module.number == 0) module.number = modules_.size() + jits_.size();
  module.path = path;
  module.identity = identity;
  return module;
}

void Symbolizer::add_symbols(SymbolTable table) {
  Module& module = module_of(table.path, table.identity);
  if (!module.loaded) load(module);
  if (module.has_binary)
    std::erase_if(table.symbols, [](const Symbol& each) { return each.name.empty(); });
  std::erase(changed_, module.path);
  std::erase(missing_, module.path);
  add(std::move(table.symbols), module);
}

void Symbolizer::add(std::vector<Symbol> symbols, Module& module) {
  for (Symbol& symbol : symbols) {
    module.by_offset.assign(symbol.offset, symbol.offset + symbol.size, module.symbols.size());
    module.symbols.push_back(std::move(symbol));
  }
  module.lines.clear();
  ++epoch_;
}

void Symbolizer::code_mapped(const CodeMapping& mapping) {
  ++epoch_;
  processes_[mapping.pid].assign(
      mapping.start, mapping.end,
      {&module_of(mapping.path, mapping.identity), mapping.start - mapping.offset});
}

void Symbolizer::load(Module& module) {
  module.loaded = true;
  if (!is_file(module.path) && (module.path != kVdso || module.identity.empty())) return;
  if (module.identity.empty() && !options_.same_host) return foreign_.push_back(module.path);
  const std::optional<Binary> binary = Binary::open(module.path);
  if (!binary) return missing_.push_back(module.path);
  if (module.identity.empty()) {
    unidentified_.push_back(module.path);
  } else if (!same_identity(module.identity, binary->identity())) {
    return changed_.push_back(module.path);
  }
  module.has_binary = true;
  add(binary->functions(), module);
}

SourcePlace Symbolizer::source_in(Module& module, uint64_t offset) {
  // Each Binary holds descriptors, and a build may run thousands of programs.
  constexpr size_t kMostOpen = 200;
  if (!options_.sources || !module.has_binary) return {};
  if (!module.binary) {
    module.binary = Binary::open(module.path);
    module.has_binary =
        module.binary &&
        (module.identity.empty() || same_identity(module.identity, module.binary->identity()));
    with_binaries_.push_back(&module);
    if (with_binaries_.size() > kMostOpen) {
      with_binaries_.front()->binary.reset();
      with_binaries_.pop_front();
    }
  }
  return module.has_binary ? module.binary->source_at(offset) : SourcePlace();
}

const CodePlace& Symbolizer::intern(const Function& function, const std::string& source) {
  const Function* kept =
      &functions_.try_emplace({function.name, function.file}, function).first->second;
  return places_.try_emplace({kept, source}, CodePlace{kept, source}).first->second;
}

const CodePlace& Symbolizer::place_of(Module& module, const size_t* symbol) {
  const CodePlace*& place = module.places[symbol != nullptr ? *symbol : kNoSymbol];
  if (place != nullptr) return *place;
  Function function = {kUnknownCode, module.path.empty() ? "[anonymous]" : module.path};
  if (symbol != nullptr) {
    const Symbol& found = module.symbols[*symbol];
    if (module.has_binary) used_[&module].push_back(found);
    const size_t suffix =
        found.name.ends_with(kStubSuffix) ? found.name.rfind('@') : found.name.size();
    function.named = !found.name.empty();
    function.name = function.named
                        ? demangled(found.name.substr(0, suffix)) + found.name.substr(suffix)
                        : fmt::format("{}+{:#x}", base_name(module.path), found.offset);
  }
  return *(place = &intern(function, ""));
}

std::vector<SymbolTable> Symbolizer::take_used_symbols() {
  std::vector<SymbolTable> tables;
  for (auto& [module, symbols] : std::exchange(used_, {})) {
    std::ranges::sort(symbols, {}, &Symbol::offset);
    tables.push_back({module->path, module->identity, std::move(symbols)});
  }
  return tables;
}

const CodePlace& Symbolizer::locate_in(Module& module, uint64_t offset) {
  constexpr size_t kMostRemembered = 1'000'000;
  if (const auto known = module.lines.find(offset); known != module.lines.end()) {
    return *known->second;
  }
  const CodePlace* place = &place_of(module, module.by_offset.find(offset));
  if (const SourcePlace source = source_in(module, offset); !source.file.empty()) {
    place = &intern(*place->function, fmt::format("{}:{}", source.file, source.line));
  }
  if (module.lines.size() < kMostRemembered) module.lines.emplace(offset, place);
  return *place;
}

// The process's JIT map, if that has the address.
Symbolizer::Module* Symbolizer::jit_with(int32_t pid, uint64_t address) {
  Module& jit = jits_[pid];
  if (!jit.loaded || options_.live) {
    if (!jit.loaded) jit.number = modules_.size() + jits_.size();
    jit.loaded = true;
    jit.path = fmt::format("/tmp/perf-{}.map", pid);
    PerfMap map = options_.same_host ? read_perf_map(jit.path, jit.map_bytes) : PerfMap();
    const bool timely = map.modified >= options_.earliest && map.modified <= options_.latest;
    if (!timely && !map.symbols.empty()) untimely_.push_back(jit.path);
    if (!map.symbols.empty()) add(std::move(map.symbols), jit);
    jit.map_bytes = map.bytes;
  }
  return jit.by_offset.find(address) != nullptr ? &jit : nullptr;
}

Symbolizer::Located Symbolizer::find(int32_t pid, uint64_t address) {
  const Mapped* mapped = processes_[pid].find(address);
  if (mapped == nullptr || !(is_file(mapped->module->path) || mapped->module->path == kVdso)) {
    if (Module* jit = jit_with(pid, address)) return {jit, address};
  }
  if (mapped == nullptr) return {nullptr, address};
  if (!mapped->module->loaded) load(*mapped->module);
  return {mapped->module, mapped->module->path.empty() ? address : address - mapped->bias};
}

CodeOrigin Symbolizer::origin_of(int32_t pid, uint64_t address) {
  const auto [module, offset] = find(pid, address);
  if (module == nullptr) return {.function = look_up(pid, address).function, .offset = address};
  const size_t* index = module->by_offset.find(offset);
  const SourcePlace source = source_in(*module, offset);
  CodeOrigin origin = {place_of(*module, index).function,
                       module->number,
                       offset,
                       false,
                       false,
                       source.file,
                       source.line,
                       source.inlining};
  if (module->binary) origin.code = module->binary->code_at(offset);
  if (index == nullptr) return origin;
  const Symbol& symbol = module->symbols[*index];
  origin.is_cold = symbol.name.find(".cold") != std::string::npos;
  origin.is_entry = offset == symbol.offset && !origin.is_cold;
  origin.is_stub = symbol.name.ends_with(kStubSuffix) || symbol.name == kSharedStub;
  return origin;
}

const CodePlace& Symbolizer::locate(int32_t pid, uint64_t address) {
  if (std::exchange(recent_pid_, pid) != pid) ++epoch_;
  recent_.resize(size_t{1} << 14);  // Only now, as most runs look nothing up.
  Recent& recent = recent_[(address ^ address >> 14) & (recent_.size() - 1)];
  if (recent.address != address || recent.epoch != epoch_) {
    const CodePlace& place = look_up(pid, address);
    recent = {address, epoch_, &place};
  }
  return *recent.place;
}

const CodePlace& Symbolizer::look_up(int32_t pid, uint64_t address) {
  if (address == 0) return nowhere_;
  const auto [module, offset] = find(pid, address);
  if (module != nullptr) return locate_in(*module, offset);
  return address >> 63 != 0 || processes_[kKernelPid].find(address) != nullptr ? kernel_ : nowhere_;
}

std::vector<std::string> Symbolizer::notices() const {
  std::vector<std::string> lines;
  const auto add = [&](const std::vector<std::string>& paths, const char* before,
                       const char* after) {
    if (!paths.empty()) lines.push_back(before + listed(paths) + after);
  };
  add(changed_, "functions are unknown in what has changed since the recording, by its build id: ",
      "; record again, without --no-symbols");
  add(missing_, "functions are unknown in what is missing or cannot be read: ", "");
  add(foreign_, "functions are unknown in another machine's files that have no build id: ", "");
  add(unidentified_, "names may be wrong, since no build id was recorded for ", "");
  add(untimely_, "names may be another process's, since the run did not write ", "");
  return lines;
}

}  // namespace perfslice
