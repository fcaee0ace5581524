#include "cli/stat.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "analysis/slicer.h"
#include "analysis/summary.h"
#include "cli/destination.h"
#include "cli/engines.h"
#include "cli/stat_options.h"
#include "core/error.h"
#include "core/text.h"
#include "os/child.h"
#include "os/command.h"
#include "os/signals.h"
#include "os/survivor.h"
#include "plan/plan.h"

namespace perfslice {
namespace {

Job job_for(const StatOptions& options, const Layout& layout) {
  return {.program = resolve_command(options.command),
          .columns = layout.columns,
          .clock = layout.clock,
          .delay_ns = options.delay_ns,
          .reproducible = options.reproducible,
          .inherit = options.inherit,
          .per_thread = layout.per_thread};
}

// All the runs of one command, from the first start to the summary.
class Stat {
 public:
  Stat(const StatOptions& options, const Plan& plan, const Job& job)
      : options_(options), plan_(plan), job_(job), destination_(options.output, plan.layout) {
    if (destination_.file().is_regular_file() &&
        destination_.file().is_same_file(job.program.path)) {
      throw Error("the output would overwrite the program " + in_quotes(job.program.path),
                  "give -o another file");
    }
  }

  int run() {
    std::optional<Error> failure;
    try {
      do {
        run_once();
      } while (repeats_.runs() != options_.runs && end_requests() == 0);
    } catch (const Error& error) {
      destination_.on_stall({});
      destination_.renderer().flush();
      // The runs that ended before it still have their totals.
      if (repeats_.runs() == 0) throw;
      failure = error;
    }
    destination_.end(summary(), caveats());
    if (failure) throw Error(*failure);
    return status_;
  }

 private:
  void run_once() {
    const std::unique_ptr<Source> source = make_source(plan_.engine, job_);
    const int32_t pid = source->start();
    if (repeats_.runs() == 0) {
      if (!plan_.announcement.empty()) destination_.tell(plan_.announcement);
      destination_.begin();
    }
    Renderer& renderer = destination_.renderer();
    renderer.run_began(pid);
    Slicer slicer(plan_.layout, pid, renderer, options_.row_limit);
    destination_.on_stall([&source] { source->sink_stalled(); });
    const Outcome outcome = source->run(slicer);
    destination_.on_stall({});

    const uint64_t elapsed_ns = outcome.exit.elapsed_ns;
    Totals totals = slicer.finish(elapsed_ns - std::min(elapsed_ns, job_.delay_ns));
    dropped_rows_ |= slicer.dropped_rows();
    if (const int status = shell_status(outcome.exit.wait_status)) status_ = status;
    if (end_requests() != 0 && repeats_.runs() != 0) {
      return add_notice("the interrupted run is left out of the means");
    }
    renderer.run_ended(totals);
    renderer.flush();
    take_notices(outcome, totals);
    repeats_.add(std::move(totals), outcome.exit);
  }

  void take_notices(const Outcome& outcome, const Totals& totals) {
    for (const std::string& notice : outcome.notices) add_notice(notice);
    if (!totals.overall.reported && job_.delay_ns != 0) {
      add_notice("the command ended before the delay did, so nothing was counted; shorten -D");
    }
    if (never_ran(totals.overall.time)) {
      add_notice(
          "the events never got the CPU's counters; ask for fewer, or turn off "
          "kernel.nmi_watchdog");
    }
    last_wait_status_ = outcome.exit.wait_status;
    if (last_wait_status_ != 0) ++failed_runs_;
  }

  void add_notice(const std::string& notice) {
    constexpr size_t kMostNotices = 32;
    if (notices_.size() < kMostNotices &&
        std::count(notices_.begin(), notices_.end(), notice) == 0) {
      notices_.push_back(notice);
    }
  }

  Summary summary() const {
    Summary result = repeats_.summary();
    for (const std::string& word : options_.command) {
      result.command.append(result.command.empty() ? "" : " ") += word;
    }
    result.notices = notices_;
    if (result.runs > 1 && failed_runs_ != 0) {
      result.notices.push_back(fmt::format("{} of the {} runs failed", failed_runs_, result.runs));
    }
    return result;
  }

  // What the status and the options already tell a script.
  std::vector<std::string> caveats() const {
    std::vector<std::string> lines = plan_.caveats;
    if (repeats_.runs() == 1 && WIFSIGNALED(last_wait_status_)) {
      lines.push_back(fmt::format("the command was ended by signal {} ({})",
                                  WTERMSIG(last_wait_status_),
                                  strsignal(WTERMSIG(last_wait_status_))));
    }
    if (dropped_rows_) {
      lines.emplace_back("--interval-count stopped the rows; the totals cover the whole run");
    }
    return lines;
  }

  const StatOptions& options_;
  const Plan& plan_;
  const Job& job_;
  Destination destination_;
  Repeats repeats_;
  std::vector<std::string> notices_;
  uint64_t failed_runs_ = 0;
  int last_wait_status_ = 0;
  int status_ = 0;  // Of the last run that failed.
  bool dropped_rows_ = false;
};

}  // namespace

int run_stat(const std::vector<std::string>& arguments) {
  const StatOptions options = parse_stat_options(arguments);
  if (!options.help.empty()) {
    return write_all(STDOUT_FILENO, options.help) == 0 ? 0 : kStatusFailure;
  }
  const Plan chosen = plan(options.request, probe_host(options.request));
  const Job job = job_for(options, chosen.layout);
  if (chosen.engine == Engine::kStep) continue_as_survivor();
  return Stat(options, chosen, job).run();
}

}  // namespace perfslice
