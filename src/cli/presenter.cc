#include "cli/presenter.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

namespace perfslice {

Presenter::Presenter(const Setup& setup, const OutputOptions& options)
    : setup_(setup), destination_(options, setup.layout) {}

Sink& Presenter::run_began(int32_t command_pid) {
  if (!slicer_) {
    if (!setup_.announcement.empty()) destination_.tell(setup_.announcement);
    destination_.begin();
  }
  destination_.renderer().run_began(command_pid);
  return slicer_.emplace(setup_.layout, command_pid, destination_.renderer(), setup_.row_limit);
}

void Presenter::run_ended(const Outcome& outcome, bool interrupted) {
  const uint64_t elapsed_ns = outcome.exit.elapsed_ns;
  Totals totals = slicer_->finish(elapsed_ns - std::min(elapsed_ns, setup_.delay_ns));
  dropped_rows_ |= slicer_->dropped_rows();
  if (interrupted && repeats_.runs() != 0) {
    return add_notice("the interrupted run is left out of the means");
  }
  destination_.renderer().run_ended(totals);
  destination_.renderer().flush();
  take_notices(outcome, totals);
  repeats_.add(std::move(totals), outcome.exit);
}

void Presenter::end() {
  destination_.renderer().flush();
  if (repeats_.runs() != 0) destination_.end(summary(), caveats());
}

void Presenter::take_notices(const Outcome& outcome, const Totals& totals) {
  for (const std::string& notice : outcome.notices) add_notice(notice);
  if (!totals.overall.reported && setup_.delay_ns != 0) {
    add_notice("the command ended before the delay did, so nothing was counted; shorten -D");
  }
  if (never_ran(totals.overall.time)) {
    add_notice(
        "the events never got the CPU's counters; ask for fewer, or turn off "
        "kernel.nmi_watchdog");
  }
  last_ = outcome;
  if (outcome.exit.wait_status != 0) ++failed_runs_;
}

void Presenter::add_notice(const std::string& notice) {
  constexpr size_t kMostNotices = 32;
  if (notices_.size() < kMostNotices && std::count(notices_.begin(), notices_.end(), notice) == 0) {
    notices_.push_back(notice);
  }
}

Summary Presenter::summary() const {
  Summary result = repeats_.summary();
  for (const std::string& word : setup_.command) {
    result.command.append(result.command.empty() ? "" : " ") += word;
  }
  result.notices = notices_;
  if (result.runs > 1 && failed_runs_ != 0) {
    result.notices.push_back(fmt::format("{} of the {} runs failed", failed_runs_, result.runs));
  }
  return result;
}

// What the status and the options already tell a script.
std::vector<std::string> Presenter::caveats() const {
  std::vector<std::string> lines = setup_.caveats;
  lines.insert(lines.end(), last_.remarks.begin(), last_.remarks.end());
  const int wait_status = last_.exit.wait_status;
  if (repeats_.runs() == 1 && WIFSIGNALED(wait_status)) {
    lines.push_back(fmt::format("the command was ended by signal {} ({})", WTERMSIG(wait_status),
                                strsignal(WTERMSIG(wait_status))));
  }
  if (dropped_rows_) {
    lines.emplace_back("--interval-count stopped the rows; the totals cover the whole run");
  }
  return lines;
}

}  // namespace perfslice
