#include "cli/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

Error misspelt(std::string_view text) {
  return Error("--fail-above: " + in_quotes(text) + " is not EVENT=PERCENT%",
               "write it like instructions=1% or cycles=2.5%");
}

// Without its percent sign. An event's name may hold `=` too.
Gate parse_gate(std::string_view text, std::string_view whole) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) throw misspelt(whole);
  std::string_view number = trimmed(text.substr(equals + 1));
  if (number.starts_with('+')) number.remove_prefix(1);
  Gate gate{std::string(trimmed(text.substr(0, equals)))};
  const auto [end, error] = std::from_chars(number.begin(), number.end(), gate.percent);
  if (error != std::errc() || end != number.end() || !std::isfinite(gate.percent) ||
      gate.name.empty()) {
    throw misspelt(whole);
  }
  return gate;
}

// The warnings have them all.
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

// Why a run's total, which has these `notes` of its own, proves nothing; or empty.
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

// As when --region names a function that is no longer called. Any limit would pass.
std::string objection_to_silence(const ComparedRun& b) {
  const auto is_zero = [](uint64_t count) { return count == 0; };
  if (!std::ranges::all_of(b.summary().totals.overall.counts, is_zero)) return "";
  return "nothing was counted in B" + causes_in(b);
}

std::string objection_to(const Change* change) {
  if (change == nullptr) return "it is missing from both runs";
  if (!number_in(change->a)) return "it is missing from A";
  if (!number_in(change->b)) return "it is missing from B";
  if (!change->detail.empty()) return "B has another origin or scope, " + change->detail;
  return change->percent() ? "" : "the baseline is zero";
}

}  // namespace

std::vector<Gate> parse_gates(const std::vector<std::string>& lists) {
  std::vector<Gate> gates;
  for (const std::string& list : lists) {
    std::string_view rest = list;
    do {
      const size_t sign = rest.find('%', rest.find('='));
      if (sign == std::string_view::npos) throw misspelt(list);
      gates.push_back(parse_gate(rest.substr(0, sign), list));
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
        objection_to_silence(b)}) {
    if (!objection.empty()) return {false, name + " cannot be judged: " + objection};
  }
  const std::string note = change->note();
  const bool passed = *change->percent() <= gate.percent;
  return {passed,
          fmt::format("{} changed by {:+.4g}%, which is {} the limit of {:g}%{}", name,
                      static_cast<double>(*change->percent()), passed ? "within" : "above",
                      static_cast<double>(gate.percent), note.empty() ? "" : " (" + note + ")")};
}

}  // namespace perfslice
