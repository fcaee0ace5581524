#include "analysis/tally.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/text.h"

namespace perfslice {
namespace {

std::string ended_by_signal(int wait_status) {
  return fmt::format("was ended by signal {} ({})", WTERMSIG(wait_status),
                     strsignal(WTERMSIG(wait_status)));
}

std::string flaw_of(const Outcome& outcome, bool interrupted) {
  const int status = outcome.exit.wait_status;
  if (outcome.cut_short) return "is incomplete";
  if (interrupted) return "was interrupted";
  if (WIFSIGNALED(status)) return ended_by_signal(status);
  return status == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

Sink& Tally::run_began(int32_t command_pid) {
  out_.run_began(command_pid);
  return view_.emplace(setup_, query_, command_pid, out_, locator_);
}

void Tally::run_ended(const Outcome& outcome, bool interrupted) {
  check_selection();
  Totals totals = view_->finish(outcome);
  dropped_rows_ |= view_->dropped_rows();
  if (flaw_.empty()) flaw_ = flaw_of(outcome, interrupted);
  if ((interrupted || outcome.cut_short) && repeats_.runs() != 0) {
    return add_notice("the interrupted run is left out of the means");
  }
  out_.run_ended(totals);
  out_.flush();
  take_notices(outcome, totals);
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
  last_ = outcome;
  if (outcome.exit.wait_status != 0) ++failed_runs_;
}

void Tally::add_notice(const std::string& notice) {
  constexpr size_t kMostNotices = 64;
  if (notices_.size() < kMostNotices && std::ranges::count(notices_, notice) == 0) {
    notices_.push_back(notice);
  }
}

Summary Tally::summary() const {
  Summary result = repeats_.summary();
  result.command = joined(setup_.command);
  result.timed = last_.timed;
  result.notices = notices_;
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
  if (repeats_.runs() == 1 && WIFSIGNALED(last_.exit.wait_status)) {
    lines.push_back("the command " + ended_by_signal(last_.exit.wait_status));
  }
  if (dropped_rows_) {
    lines.emplace_back("--interval-count stopped the rows; the totals cover the whole run");
  }
  return lines;
}

}  // namespace perfslice
