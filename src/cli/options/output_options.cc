#include "cli/options/output_options.h"

#include <langinfo.h>

#include <algorithm>
#include <array>
#include <climits>
#include <clocale>

#include "core/error.h"
#include "core/text.h"
#include "events/pmu.h"
#include "events/quantity.h"
#include "output/formats.h"

namespace perfslice {
namespace {

struct NamedMetric {
  std::string_view name;
  std::string_view formula;
};

// perf's metrics that need only generic events, and so mean the same on every CPU.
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
                "use --topdown, or --cpi-stack for a simulated CPU, or write it with --metric "
                "NAME=FORMULA");
  }
  throw Error("-M: perfslice has no metric or group " + in_quotes(typed),
              "write it with --metric NAME=FORMULA, or choose from " + names);
}

std::vector<std::string> definitions_of(const Arguments& lists) {
  std::vector<std::string> all;
  for (const std::string& list : lists) {
    if (trimmed(list).empty()) throw Error("-M names no metric", "give one, such as IPC");
    for (const std::string& name : split_terms(list)) {
      const std::string definition = definition_of(name);
      if (std::ranges::count(all, definition) == 0) all.push_back(definition);
    }
  }
  return all;
}

std::string separator_of(const std::string& text) {
  if (text == "\\t") return "\t";
  if (text.empty() || text.find_first_of("0123456789.\"\r\n") != std::string::npos) {
    throw Error("-x: " + in_quotes(text) + " cannot separate fields",
                "choose one without digits, dots, quotes or newlines, as in -x,");
  }
  // In `-x -- ls` and `-x -e cycles`, the user forgot the separator.
  if (text.size() > 1 && text[0] == '-') {
    throw Error("-x takes a separator, but " + in_quotes(text) + " follows it", "write -x,");
  }
  return text;
}

Format format_named(const std::string& name) {
  std::vector<std::pair<std::string, Format>> choices;
  for (const FormatTraits& traits : all_formats()) {
    if (traits.name != nullptr) choices.emplace_back(traits.name, traits.format);
  }
  return choose("--format", name, choices);
}

// The process's own locale stays "C", so that nothing else can depend on the user's.
void take_locale(Style& style, bool big_numbers) {
  const locale_t numeric = newlocale(LC_NUMERIC_MASK, "", nullptr);
  if (numeric == nullptr) return;
  if (big_numbers) style.thousands_mark = nl_langinfo_l(THOUSEP, numeric);
  style.decimal_mark = nl_langinfo_l(RADIXCHAR, numeric);
  freelocale(numeric);
}

}  // namespace

void add_metric_options(CommandLine& line, std::vector<std::string>& definitions,
                        const char* help) {
  line.values("--metric", "NAME=FORMULA", help, definitions);
  line.values("-M,--metrics", "NAME",
              "The same for perf's IPC, CPI, IpBranch, L1MPKI and others; a comma list",
              [&](const Arguments& lists) {
                const std::vector<std::string> named = definitions_of(lists);
                definitions.insert(definitions.begin(), named.begin(), named.end());
              });
}

void add_output_options(CommandLine& line, Output& output, const char* formats_help,
                        const std::function<bool(const std::string&)>& takes_format) {
  Style& style = output.style;
  add_metric_options(line, output.metric_definitions,
                     "Print this too, as in mpki=1000*branch-misses/instructions; repeat it");
  line.flag("--plain-metric-names",
            "Call a metric ipc under every engine, not tsc/ipc/ or model/ipc/",
            output.plain_metric_names);
  line.value("--format", "NAME", formats_help, [&style, takes_format](const std::string& name) {
    if (!takes_format || !takes_format(lowercase(trimmed(name)))) style.format = format_named(name);
  });
  line.value("-x,--field-separator", "SEP", "perf's separated fields",
             [&](const std::string& text) {
               style.format = Format::kSeparated;
               style.separator = separator_of(text);
             });
  line.flag("-j,--json-output", "perf's JSON", [&] { style.format = Format::kJson; });
  line.exclusive({"--format", "-x", "-j"}, "-x, -j and --format each choose a format");

  line.value("-o,--output", "FILE", "Write to FILE, or - for stdout",
             [&](const std::string& text) { output.path = output_name(text); });
  line.flag("--append", "Add to FILE rather than replace it", [&] {
    if (is_drawn(style.format)) {
      throw Error("--append: this format is one whole document", "give -o another file");
    }
    output.append = true;
  });
  line.value("--log-fd", "N", "Write to this open descriptor", [&](const std::string& text) {
    output.fd = static_cast<int>(std::min<uint64_t>(parse_count(text, "--log-fd"), INT_MAX));
  });
  line.exclusive({"-o", "--log-fd"}, "-o and --log-fd each say where output goes");

  const auto big_numbers = std::make_shared<bool>(true);
  line.flag("-B,--big-num", "Group digits in the table as the locale does (the default)",
            *big_numbers);
  line.flag("--no-big-num", "Do not group digits", *big_numbers, false);
  line.then([&style, big_numbers] { take_locale(style, *big_numbers); });
}

void add_timeline_options(CommandLine& line, Output& output) {
  line.flag("--position",
            "Add the clock's count at the end of each row to csv, jsonl and wide;\nthe other "
            "formats begin with it",
            output.style.position);
  line.flag("--plot", "Chart the rows in the terminal; with --format and -o, keep them too",
            output.plot);
  line.values("--chart", "NAMES", "What to chart: ipc, events and metrics, between commas",
              output.chart_names);
}

std::string output_name(const std::string& text) {
  if (text == "--" || text.empty()) throw Error("-o has no file name", "give one, or - for stdout");
  return text;
}

}  // namespace perfslice
