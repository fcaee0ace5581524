#include "cli/metric_options.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"

namespace perfslice {
namespace {

struct NamedMetric {
  std::string_view name;
  std::string_view formula;
};

// Those of perf's that generic events can give, so that they mean the same on every CPU.
constexpr auto kNamedMetrics = std::to_array<NamedMetric>({
    {"IPC", "instructions/cycles"},
    {"CPI", "cycles/instructions"},
    {"insn_per_cycle", "instructions/cycles"},
    {"IpBranch", "instructions/branches"},
    {"IpMispredict", "instructions/branch-misses"},
    {"IpCall", "instructions/calls"},
    {"IpTB", "instructions/taken-branches"},
    {"IpLoad", "instructions/loads"},
    {"IpStore", "instructions/stores"},
    {"BpTkBranch", "branches/taken-branches"},
    {"L1MPKI", "1000*L1-dcache-load-misses/instructions"},
    {"L3MPKI", "1000*LLC-load-misses/instructions"},
    {"branch_misprediction_ratio", "branch-misses/branches"},
    {"branch_miss_rate", "100*branch-misses/branches"},
    {"l1d_miss_rate", "100*L1-dcache-load-misses/L1-dcache-loads"},
    {"l1i_miss_rate", "100*L1-icache-load-misses/L1-icache-loads"},
    {"llc_miss_rate", "100*LLC-load-misses/LLC-loads"},
    {"dtlb_miss_rate", "100*dTLB-load-misses/dTLB-loads"},
    {"frontend_cycles_idle", "stalled-cycles-frontend/cycles"},
    {"backend_cycles_idle", "stalled-cycles-backend/cycles"},
    {"CPUs_utilized", "task-clock/time-ns"},
    {"page_faults_per_second", "1e9*page-faults/task-clock"},
    {"cs_per_second", "1e9*context-switches/task-clock"},
    {"migrations_per_second", "1e9*cpu-migrations/task-clock"},
});

std::string definition_of(const std::string& typed) {
  const std::string key = lowercase(trimmed(typed));
  std::string names;
  for (const auto& [name, formula] : kNamedMetrics) {
    if (lowercase(name) == key) return std::string(name) + "=" + std::string(formula);
    names.append(names.empty() ? "" : ", ") += name;
  }
  if (key.find('=') != std::string::npos) {
    throw Error("-M takes names, and " + in_quotes(typed) + " is a formula", "give it to --metric");
  }
  if (key.starts_with("topdown") || key.starts_with("tma") || key.starts_with("pipeline") ||
      key.ends_with("_bound") || key == "retiring" || key == "bad_speculation") {
    throw Error("-M: " + in_quotes(typed) + " takes one CPU's own events",
                "use --cpi-stack for a simulated CPU, or write it with --metric NAME=FORMULA");
  }
  throw Error("-M: perfslice has no metric or group " + in_quotes(typed),
              "write it with --metric NAME=FORMULA, or choose from " + names);
}

}  // namespace

MetricFlags::MetricFlags(CommandLine& line, const char* help) {
  line.values("--metric", formulas_, "NAME=FORMULA", help);
  line.values("-M,--metrics", lists_, "NAME",
              "The same for perf's IPC, CPI, IpBranch, L1MPKI and others; a comma list");
}

std::vector<std::string> MetricFlags::definitions() const {
  std::vector<std::string> all;
  for (const std::string& list : lists_) {
    if (trimmed(list).empty()) throw Error("-M names no metric", "give one, such as IPC");
    for (const std::string& name : split_terms(list)) {
      const std::string definition = definition_of(name);
      if (std::ranges::count(all, definition) == 0) all.push_back(definition);
    }
  }
  all.insert(all.end(), formulas_.begin(), formulas_.end());
  return all;
}

}  // namespace perfslice
