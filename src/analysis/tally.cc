#include "analysis/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/ending.h"
#include "analysis/open_regions.h"
#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

void add_once(std::vector<std::string>& lines, const std::string& line) {
  constexpr size_t kMostLines = 64;
  if (lines.size() < kMostLines && std::ranges::count(lines, line) == 0) lines.push_back(line);
}

// Where the source marked a thread `lost`, and gave no reason.
std::string unexplained_loss(Engine engine, const Outcome& outcome) {
  if (outcome.cut_short || !outcome.omissions.empty()) return "";
  if (engine == Engine::kTranslate) {
    return "the last counts of a thread are lost, since it was killed, as by SIGKILL";
  }
  return outcome.notices.empty() ? "the kernel lost samples or counts, in the rows marked lost"
                                 : "";
}

}  // namespace

Sink& Tally::run_began(int32_t command_pid) {
  out_.run_began(command_pid);
  return view_.emplace(setup_, query_, command_pid, out_, locator_);
}

void Tally::run_ended(const Outcome& outcome, bool interrupted) {
  check_selection();
  Totals totals = view_->finish(outcome, interrupted);
  dropped_rows_ |= view_->dropped_rows();
  if (flaw_.empty()) flaw_ = flaw_of(outcome, interrupted);
  if ((interrupted || outcome.cut_short) && repeats_.runs() != 0) {
    return add_notice("the interrupted run is left out of the means");
  }
  out_.run_ended(totals);
  out_.flush();
  take_notices(outcome, totals);
  for (const std::string& line : ending_remarks(setup_, outcome, interrupted)) {
    add_once(ending_remarks_, line);
  }
  repeats_.add(std::move(totals), outcome.exit);
}

void Tally::check_selection() const {
  if (view_->selected_any() || view_->passed_over().empty() || repeats_.runs() != 0) return;
  std::string known;
  for (const auto& [pid, tid] : view_->passed_over()) {
    known += fmt::format("{}{}/{}", known.empty() ? "" : ", ", pid, tid);
  }
  throw Error("no thread matches --pid and --tid",
              "the first are, as pid/tid, " + known + "; --totals --per-thread lists them all");
}

void Tally::take_notices(const Outcome& outcome, const Totals& totals) {
  for (const std::string& notice : outcome.notices) add_notice(notice);
  for (const std::string& omission : outcome.omissions) add_once(omissions_, omission);
  if ((flags_of(totals.overall.notes) & kNoteLost) != 0) {
    const std::string cause = unexplained_loss(setup_.engine, outcome);
    if (!cause.empty()) add_once(omissions_, cause);
  }
  if (!totals.overall.reported && query_.has_range()) {
    add_notice("no row lies between --from and --to; positions are each thread's own");
  } else if (!totals.overall.reported && setup_.delay_ns != 0 && !outcome.cut_short) {
    add_notice("the command ended before the delay did, so nothing was counted; shorten -D");
  }
  if (never_ran(totals.overall.time) && outcome.column_times.empty()) {
    add_notice(
        "the events never got the CPU's counters; ask for fewer, or turn off "
        "kernel.nmi_watchdog");
  }
  if (const uint64_t regions = view_->regions_too_deep()) {
    add_notice(fmt::format("regions that lie within {} others are left out: {}",
                           OpenRegions<int>::kDeepest, regions));
  }
  last_ = outcome;
  if (outcome.exit.wait_status != 0) ++failed_runs_;
}

void Tally::add_notice(const std::string& notice) { add_once(notices_, notice); }

Summary Tally::summary() const {
  Summary result = repeats_.summary();
  result.command = joined(setup_.command);
  result.timed = last_.timed;
  for (const auto* lines : {&notices_, &omissions_, &ending_remarks_}) {
    result.notices.insert(result.notices.end(), lines->begin(), lines->end());
  }
  if (result.runs > 1 && failed_runs_ != 0) {
    result.notices.push_back(fmt::format("{} of the {} runs failed", failed_runs_, result.runs));
  }
  return result;
}

std::vector<std::string> Tally::caveats() const {
  std::vector<std::string> lines = setup_.caveats;
  const bool is_part = query_.has_range() || query_.selects_threads();
  if (!query_.every && !query_.totals && !is_part) {
    lines.insert(lines.end(), last_.remarks.begin(), last_.remarks.end());
  }
  if (query_.every && !is_multiple(setup_.layout, *query_.every)) {
    lines.emplace_back("each row ends at the recorded boundary nearest to the one asked for");
  }
  if (is_part) lines.emplace_back("the counts are those of the selected part of the run");
  if (last_.cut_short) {
    lines.emplace_back("the rest of the run is not in the file, so the totals are marked lost");
  }
  if (dropped_rows_) {
    lines.emplace_back("--interval-count stopped the rows; the totals cover the whole run");
  }
  return lines;
}

}  // namespace perfslice
