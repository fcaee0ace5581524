#include "compare/verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "output/fields.h"

namespace perfslice {
namespace {

void note_if_different(const char* what, const std::string& in_a, const std::string& in_b,
                       std::vector<std::string>& lines) {
  if (in_a == in_b) return;
  lines.push_back(fmt::format("{} differ: {} in A, {} in B", what, in_a.empty() ? "none" : in_a,
                              in_b.empty() ? "none" : in_b));
}

// The options by which one run leaves out work that the other counts.
std::vector<std::string> differences_in_scope(const Job& a, const Job& b) {
  const auto region = [](const Job& job) {
    return job.region ? "only the function " + in_quotes(job.region->name) : "";
  };
  const auto children = [](const Job& job) { return job.inherit ? "counted" : "left out by -i"; };
  std::vector<std::string> lines;
  note_if_different("regions", region(a), region(b), lines);
  note_if_different("children", children(a), children(b), lines);
  note_if_different("delays (ns)", std::to_string(a.delay_ns), std::to_string(b.delay_ns), lines);
  return lines;
}

std::string objection_to_scope(const ComparedRun& a, const ComparedRun& b) {
  const std::vector<std::string> lines =
      differences_in_scope(a.recording().job(), b.recording().job());
  return lines.empty() ? "" : "the runs' " + lines[0];
}

Error misspelt(std::string_view text, bool on_falls) {
  return Error(Gate{.is_on_falls = on_falls}.option() + std::string(": ") + in_quotes(text) +
                   " is not EVENT=PERCENT%",
               "write it like instructions=1% or cycles=2.5%");
}

// `text` has no percent sign. An event's name may contain `=` too, so split at the last.
Gate parse_gate(std::string_view text, std::string_view whole, bool on_falls) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) throw misspelt(whole, on_falls);
  std::string_view number = trimmed(text.substr(equals + 1));
  if (number.starts_with('+')) number.remove_prefix(1);
  Gate gate{std::string(trimmed(text.substr(0, equals)))};
  const auto [end, error] = std::from_chars(number.begin(), number.end(), gate.percent);
  if (error != std::errc() || end != number.end() || !std::isfinite(gate.percent) ||
      gate.name.empty()) {
    throw misspelt(whole, on_falls);
  }
  gate.is_on_falls = on_falls;
  if (on_falls) gate.percent = -std::abs(gate.percent);
  return gate;
}

// The first few causes; the warnings list them all.
std::string causes_in(const ComparedRun& run) {
  constexpr size_t kMostNamed = 3;
  const std::vector<std::string>& causes =
      run.omissions().empty() ? run.notices() : run.omissions();
  std::string text;
  for (size_t at = 0; at < std::min(causes.size(), kMostNamed); ++at) {
    text.append(at == 0 ? ": " : "; ") += causes[at];
  }
  return causes.size() > kMostNamed ? text + "; and more" : text;
}

// Why this run's total, whose own notes are `notes`, cannot be judged; or empty.
std::string objection_to(const ComparedRun& run, Notes notes, const char* letter) {
  const Row total = run.total();
  if (!run.flaw().empty()) {
    return fmt::format("the run in {} {}{}", letter, run.flaw(),
                       run.omissions().empty() ? "" : causes_in(run));
  }
  notes |= total.notes;
  if ((notes & kNoteLost) != 0)
    return fmt::format("counts were lost in {}{}", letter, causes_in(run));
  if ((notes & kNoteThrottled) != 0) {
    return fmt::format("sampling was throttled in {}{}", letter, causes_in(run));
  }
  return "";
}

// All of B's counts may be 0, as when --region names a function that is no longer called. Any limit
// would then pass.
std::string objection_to_silence(const ComparedRun& b) {
  const auto is_zero = [](uint64_t count) { return count == 0; };
  if (!std::ranges::all_of(b.summary().totals.overall.counts, is_zero)) return "";
  return "nothing was counted in B" + causes_in(b);
}

std::string objection_to(const Change* change) {
  if (change == nullptr) return "it is missing from both runs; a function needs `record --profile`";
  if (!number_in(change->a)) return "it is missing from A";
  if (!number_in(change->b)) return "it is missing from B";
  if (!change->detail.empty()) return "B has another origin or scope, " + change->detail;
  return change->percent() ? "" : "the baseline is zero";
}

}  // namespace

std::vector<std::string> comparability_warnings(const ComparedRun& run_a, const ComparedRun& run_b,
                                                const std::vector<ColumnPair>& pairs) {
  std::vector<std::string> lines;
  const auto check = [&](const char* what, const std::string& in_a, const std::string& in_b) {
    note_if_different(what, in_a, in_b, lines);
  };
  const Header& a = run_a.recording().header();
  const Header& b = run_b.recording().header();
  for (const ColumnPair pair : pairs) {
    check("origins", origin_text(a, run_a.layout().columns[pair.a]),
          origin_text(b, run_b.layout().columns[pair.b]));
  }
  const auto unit_of_cycles = [](const ComparedRun& run) -> std::string {
    const std::vector<size_t> found = columns_named(run.layout().columns, "cycles");
    return found.empty()                                   ? ""
           : run.layout().columns[found[0]].counts_ticks() ? "TSC ticks"
                                                           : "core cycles";
  };
  if (!unit_of_cycles(run_a).empty() && !unit_of_cycles(run_b).empty()) {
    check("cycles are not compared, as their units", unit_of_cycles(run_a), unit_of_cycles(run_b));
  }
  check("engines", engine_name(a.job.engine), engine_name(b.job.engine));
  const CpuModel model_a = a.job.model.value_or(CpuModel());
  const CpuModel model_b = b.job.model.value_or(CpuModel());
  check("models", model_a.name, model_b.name);
  if (model_a.name == model_b.name && model_a.json != model_b.json) {
    lines.emplace_back("models differ in their parameters, which `report --header` shows");
  }
  check("clocks", clock_text(a), clock_text(b));
  std::ranges::move(differences_in_scope(a.job, b.job), std::back_inserter(lines));
  check("options", a.job.reproducible ? "--reproducible" : "",
        b.job.reproducible ? "--reproducible" : "");
  for (const auto& [what, key] : {std::pair("CPUs", fact::kCpu),
                                  {"architectures", fact::kArchitecture},
                                  {"libc versions", fact::kLibc},
                                  {"environment sizes", fact::kEnvironmentSize},
                                  {"environments' GLIBC_TUNABLES", fact::kTunables}}) {
    check(what, a.fact(key), b.fact(key));
  }
  for (const auto& [letter, run] : {std::pair("A", &run_a), {"B", &run_b}}) {
    if (!run->flaw().empty()) lines.push_back(fmt::format("the run in {} {}", letter, run->flaw()));
    if (const Notes notes = run->total().notes) {
      lines.push_back(fmt::format("the totals of {} are marked {}", letter,
                                  scoped_note_text(notes, run->layout().columns)));
    }
    for (const auto* row_remarks : {&run->omissions(), &run->notices()}) {
      for (const std::string& remark : *row_remarks) {
        lines.push_back(fmt::format("in {}, {}", letter, remark));
      }
    }
  }
  return lines;
}

std::vector<Gate> parse_gates(const std::vector<std::string>& lists, bool on_falls) {
  std::vector<Gate> gates;
  for (const std::string& list : lists) {
    std::string_view rest = list;
    do {
      const size_t sign = rest.find('%', rest.find('='));
      if (sign == std::string_view::npos) throw misspelt(list, on_falls);
      gates.push_back(parse_gate(rest.substr(0, sign), list, on_falls));
      rest.remove_prefix(std::min(rest.find_first_not_of(", \t\r\n", sign + 1), rest.size()));
    } while (!rest.empty());
  }
  return gates;
}

Verdict judge(const Gate& gate, const Change* change, const ComparedRun& a, const ComparedRun& b) {
  const std::string& name = change != nullptr ? change->name : gate.name;
  for (const std::string& objection :
       {objection_to(a, change != nullptr ? change->notes_a : 0, "A"),
        objection_to(b, change != nullptr ? change->notes_b : 0, "B"), objection_to(change),
        objection_to_silence(b), objection_to_scope(a, b)}) {
    if (!objection.empty()) return {false, name + " cannot be judged: " + objection};
  }
  const std::string note = change->note();
  const auto percent = static_cast<double>(*change->percent());
  const auto limit = static_cast<double>(gate.percent);
  const bool passed =
      gate.is_on_falls ? *change->percent() >= gate.percent : *change->percent() <= gate.percent;
  // A pass says nothing of a change the other way.
  const bool is_unlimited = passed && std::abs(percent) > std::abs(limit) &&
                            (percent > 0) == gate.is_on_falls && (gate.is_on_falls || limit >= 0);
  const std::string judgement = is_unlimited ? fmt::format("but {} limits only {}", gate.option(),
                                                           gate.is_on_falls ? "falls" : "growth")
                                             : fmt::format("which is {} the limit of {:g}%",
                                                           passed             ? "within"
                                                           : gate.is_on_falls ? "below"
                                                                              : "above",
                                                           limit);
  return {passed,
          fmt::format("{} changed by {:+.4g}%, {}{}", name, percent, judgement,
                      note.empty() ? "" : " (" + note + ")"),
          !passed};
}

}  // namespace perfslice
