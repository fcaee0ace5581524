#include "measure/callees.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>
#include <vector>

#include "core/error.h"
#include "core/text.h"
#include "os/command.h"
#include "os/descriptor.h"
#include "os/program_file.h"
#include "symbols/binary.h"
#include "symbols/function_names.h"

namespace perfslice {
namespace {

std::string absolute(const std::string& path) {
  std::error_code error;
  return std::filesystem::canonical(path, error);
}

// The file that a word of the command names, if any: `env ./program` runs its argument.
std::string file_named(const std::string& word) {
  try {
    return absolute(word.find('/') == std::string::npos ? resolve_command({word}).path : word);
  } catch (const Error&) {
    return absolute(word);
  }
}

std::vector<std::string> candidate_programs(const Program& program) {
  constexpr size_t kMostWords = 32;
  std::string text;
  if (const auto head = read_file(program.path, 256); head && head->starts_with("#!")) {
    text = head->substr(2, head->find('\n') - 2);
  }
  for (size_t index = 1; index < program.argv.size(); ++index) text += " " + program.argv[index];

  std::vector<std::string> paths = {absolute(program.path)};
  std::istringstream words(text);
  for (std::string word; paths.size() < kMostWords && words >> word;) {
    paths.push_back(file_named(word.substr(0, word.find_first_of(";&|"))));
  }
  return paths;
}

std::string loader_of(const std::string& path) {
  const std::optional<Binary> binary = Binary::open(path);
  return binary ? binary->interpreter() : "";
}

class CalleeSearch {
 public:
  explicit CalleeSearch(const std::string& name) : name_(name), pattern_(name) {}

  // Searches only this file, not its libraries.
  const std::vector<FunctionSite>& look_in(const std::string& path) {
    const auto [known, is_new] = searched_.try_emplace(path);
    std::vector<FunctionSite>& sites = known->second;
    const std::optional<Binary> binary = is_new ? Binary::open(path) : std::nullopt;
    if (!binary) return sites;
    for (auto& [symbol, resolver] : binary->entry_points()) {
      if (!pattern_.matches(symbol.name)) {
        others_.push_back(std::move(symbol.name));
      } else if (std::ranges::count(sites, symbol.offset, &FunctionSite::offset) == 0) {
        sites.push_back({path, symbol.offset, symbol.size, resolver});
      }
    }
    return sites;
  }

  // Searches the program, or else the first of its libraries that has the name. Listing libraries
  // runs the file's own loader, so a file that may be mere data must name the system's.
  std::vector<FunctionSite> look_up(const std::string& program, bool will_run) {
    if (!look_in(program).empty()) return look_in(program);
    const std::string loader = loader_of(program);
    if (!will_run && loader != "/lib64/ld-linux-x86-64.so.2" &&
        loader != loader_of("/proc/self/exe"))
      return {};
    for (const std::string& library : libraries_of(program, loader)) {
      const std::vector<FunctionSite>& sites = look_in(absolute(library));
      if (!sites.empty()) return sites;
    }
    return {};
  }

  // Prefers a function whose unqualified name is the one given.
  std::string remedy(const std::string& fallback) const {
    const std::string wanted = name_.substr(0, name_.find('('));
    std::vector<std::string> names;
    for (const std::string& symbol : others_) {
      const std::string& name = names.emplace_back(short_name(symbol));
      if (name == wanted) return "did you mean " + in_quotes(demangled(symbol)) + "?";
      if (name.ends_with("::" + wanted)) return "did you mean " + in_quotes(name) + "?";
    }
    return suggestion(wanted, names, fallback);
  }

 private:
  const std::string name_;
  const FunctionPattern pattern_;
  std::map<std::string, std::vector<FunctionSite>> searched_;
  std::vector<std::string> others_;
};

Callee find_in_file(const std::string& typed, size_t at) {
  const std::string name(trimmed(typed.substr(0, at)));
  const std::string file(trimmed(typed.substr(at + 1)));
  if (!Binary::open(file_named(file))) {
    throw Error(in_quotes(file) + " is not an ELF file that can be read",
                "write SYMBOL@PATH, with the path of a program or a library");
  }
  CalleeSearch search(name);
  std::vector<FunctionSite> sites = search.look_up(file_named(file), true);
  if (!sites.empty()) return {typed, std::move(sites)};
  throw Error(fmt::format("there is no function {} in {}", in_quotes(name), in_quotes(file)),
              search.remedy("it may be inlined or stripped; `nm -C` lists the functions"));
}

}  // namespace

Callee find_callee(const std::string& typed, const Program& program) {
  if (const size_t at = typed.find('@'); at != std::string::npos) return find_in_file(typed, at);
  CalleeSearch search(typed);
  const std::vector<std::string> paths = candidate_programs(program);
  std::vector<FunctionSite> sites = search.look_in(paths[0]);
  if (!sites.empty()) return {typed, std::move(sites)};
  // A wrapper's libraries may have the name too: libc has `step`, `index` and `error`.
  for (const std::string& path : paths) {
    for (const FunctionSite& site : search.look_up(path, path == paths[0])) {
      if (std::ranges::count(sites, site) == 0) sites.push_back(site);
    }
  }
  if (!sites.empty()) return {typed, std::move(sites)};
  throw Error(fmt::format("there is no function {} in {} or its libraries", in_quotes(typed),
                          in_quotes(program.path)),
              search.remedy("it may be inlined or stripped; for a plug-in or a child, write "
                            "SYMBOL@PATH"));
}

}  // namespace perfslice
