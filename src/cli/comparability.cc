#include "cli/comparability.h"

#include <fmt/core.h>

#include "cli/measurement.h"
#include "output/fields.h"

namespace perfslice {
namespace {

std::string region_text(const Setup& setup) {
  for (const std::string& caveat : setup.caveats) {
    if (caveat.starts_with(kRegionCaveat)) return caveat.substr(0, caveat.rfind('\'') + 1);
  }
  return {};
}

}  // namespace

std::vector<std::string> comparability_warnings(const ComparedRun& run_a, const ComparedRun& run_b,
                                                const std::vector<ColumnPair>& pairs) {
  std::vector<std::string> lines;
  const auto compare = [&](const char* what, const std::string& in_a, const std::string& in_b) {
    if (in_a == in_b) return;
    lines.push_back(fmt::format("{} differ: {} in A, {} in B", what, in_a.empty() ? "none" : in_a,
                                in_b.empty() ? "none" : in_b));
  };
  const Header& a = run_a.reading().header();
  const Header& b = run_b.reading().header();
  for (const ColumnPair pair : pairs) {
    compare("origins", origin_text(a, run_a.layout().columns[pair.a]),
            origin_text(b, run_b.layout().columns[pair.b]));
  }
  compare("engines", engine_name(a.setup.engine), engine_name(b.setup.engine));
  const CpuModel model_a = a.setup.model.value_or(CpuModel());
  const CpuModel model_b = b.setup.model.value_or(CpuModel());
  compare("models", model_a.name, model_b.name);
  if (model_a.name == model_b.name && model_a.json != model_b.json) {
    lines.emplace_back("models differ in their parameters, which `report --header` shows");
  }
  compare("clocks", clock_text(a), clock_text(b));
  compare("regions", region_text(a.setup), region_text(b.setup));
  compare("delays (ns)", std::to_string(a.setup.delay_ns), std::to_string(b.setup.delay_ns));
  compare("options", a.setup.reproducible ? "--reproducible" : "",
          b.setup.reproducible ? "--reproducible" : "");
  for (const auto& [what, key] : {std::pair("CPUs", fact::kCpu),
                                  {"architectures", fact::kArchitecture},
                                  {"libc versions", fact::kLibc},
                                  {"environment sizes", fact::kEnvironmentSize},
                                  {"environments' GLIBC_TUNABLES", fact::kTunables}}) {
    compare(what, a.fact(key), b.fact(key));
  }
  for (const auto& [letter, run] : {std::pair("A", &run_a), {"B", &run_b}}) {
    if (!run->flaw().empty()) lines.push_back(fmt::format("the run in {} {}", letter, run->flaw()));
    if (const Notes notes = run->total().notes) {
      lines.push_back(fmt::format("the totals of {} are marked {}", letter,
                                  scoped_note_text(notes, run->layout().columns)));
    }
    for (const auto* remarks : {&run->omissions(), &run->notices()}) {
      for (const std::string& remark : *remarks) {
        lines.push_back(fmt::format("in {}, {}", letter, remark));
      }
    }
  }
  return lines;
}

}  // namespace perfslice
