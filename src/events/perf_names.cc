#include "events/perf_names.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>

#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

std::vector<PerfName> ask_perf(const Machine& machine) {
  std::vector<std::string> cores;
  for (const Pmu& pmu : find_pmus(machine)) {
    if (pmu.family == Family::kCore && !pmu.folder.empty()) cores.push_back(pmu.name);
  }
  if (cores.empty()) return {};
  // NOLINTNEXTLINE(cert-env33-c): The line is a constant.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(
      popen((machine.perf_list + " </dev/null 2>/dev/null").c_str(), "re"), pclose);
  if (!pipe) return {};
  std::vector<PerfName> names;
  for (const nlohmann::json& entry : nlohmann::json::parse(pipe.get(), nullptr, false)) {
    const auto text = [&](const char* key) {
      return entry.contains(key) && entry[key].is_string() ? entry[key].get<std::string>() : "";
    };
    // As in "cpu/event=0xc1,period=0x30d43/". Some versions call the PMU default_core.
    const std::string encoding = text("Encoding");
    const size_t slash = encoding.find('/');
    if (slash == std::string::npos || !encoding.ends_with('/')) continue;
    PerfName name = {lowercase(text("EventName")), text("BriefDescription"),
                     encoding.substr(0, slash),
                     split_terms(encoding.substr(slash + 1, encoding.size() - slash - 2))};
    if (name.pmu == "default_core") name.pmu = cores[0];
    std::erase_if(name.terms, [](const std::string& term) { return term.starts_with("period="); });
    if (std::ranges::count(cores, name.pmu) != 0 && name.name.find('/') == std::string::npos)
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

const std::vector<PerfName>& perf_names(const Machine& machine) {
  static std::map<std::string, std::vector<PerfName>> known;
  const auto [found, is_new] = known.try_emplace(machine.pmu_folder + machine.perf_list);
  if (is_new) found->second = ask_perf(machine);
  return found->second;
}

}  // namespace perfslice
