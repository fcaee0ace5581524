#include "engine/native/native_source.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <numeric>
#include <optional>
#include <unordered_map>
#include <utility>
#include <variant>

#include "core/error.h"
#include "core/pass_log.h"
#include "engine/native/alignment.h"
#include "engine/native/joined_rows.h"
#include "engine/native/selection.h"
#include "engine/native/trail_readers.h"
#include "engine/translate/translate_source.h"
#include "os/signals.h"

namespace perfslice {
namespace {

// "12%", and never 0% or 100% unless it is exactly that.
std::string percentage(uint64_t part, uint64_t all) {
  const double share =
      100 * static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(all, 1));
  if (part != 0 && share < 0.1) return "under 0.1%";
  return fmt::format("{:.1f}%", part < all ? std::min(share, 99.9) : share);
}

std::string estimated_rows_notice(const RowsByDoubt& rows) {
  constexpr std::array<const char*, kDoubts> kReasons = {
      "", "where the runs differ", "far from a landmark",
      "disturbed by system calls, interruptions or the edges of a region"};
  const uint64_t all = std::accumulate(rows.begin(), rows.end(), uint64_t{0});
  std::string line = fmt::format("native/ counts are estimated in {} of {} row{}",
                                 percentage(all - rows[0], all), all, all == 1 ? "" : "s");
  const char* separator = ": ";
  for (size_t doubt = 1; doubt < kDoubts; ++doubt) {
    if (rows[doubt] == 0) continue;
    line += fmt::format("{}{} {}", std::exchange(separator, ", "), rows[doubt], kReasons[doubt]);
  }
  return line;
}

class NativeSource final : public Source {
 public:
  NativeSource(const Job& job, std::vector<HostedEvent> hosted)
      : job_(job), hosted_(std::move(hosted)), layout_(job), config_(layout_.config) {
    if (getrandom(&config_.random_key, sizeof config_.random_key, 0) < 0) {
      throw Error::from_errno("cannot get random bytes", errno, "leave out --passes");
    }
  }

  int32_t start() override {
    config_.pass = wire::Pass::kFinding;
    first_ = make_translate_source(
        layout_.translated, hosted_, nullptr,
        PassSetup{config_, {}, found_readers(found_), [this](const wire::PassState& state) {
                    unfit_ = state.unfit;
                  }});
    const int32_t pid = first_->start();
    log_.emplace(pid, kMostKeptRowBytes);
    return pid;
  }

  Outcome run(Sink& sink) override {
    Outcome outcome = first_->run(*log_);
    outcome.interrupted = end_requests() != 0;
    first_.reset();
    for (size_t index = 0; index < found_.size(); ++index) {
      if (!found_[index].lineages.empty()) by_lineage_.emplace(found_[index].lineages[0], index);
    }
    selection_ = choose_landmarks(std::move(found_), config_.spacing);
    for (const Route& route : selection_.routes)
      series_.emplace_back(route, layout_.readings, layout_.cycles_reading, config_.spacing);
    native_notes_.resize(series_.size());

    outcome.core_rate.reset();
    for (uint64_t done = 0; unfit_ == wire::Unfit::kNo && end_requests() == 0 &&
                            (done == 0 || done != job_.native_passes);
         ++done) {
      if (!run_natively(outcome)) break;
    }
    for (NativeSeries& series : series_) {
      if (series.passes() != 0) series.settle();
    }
    replay(sink);
    explain(outcome);
    return outcome;
  }

 private:
  // A thread that only a native pass had.
  struct Stranger {
    Thread thread;
    wire::Readings readings;
  };

  // Returns whether another pass may follow.
  bool run_natively(Outcome& outcome) {
    if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
    config_.pass = wire::Pass::kNative;
    std::vector<TimedThread> timed;
    WithdrawnSites withdrawn;
    const auto on_end = [&](const wire::PassState& state) {
      for (size_t site = 0; site < withdrawn.size(); ++site)
        withdrawn[site] = state.withdrawn[site];
      counters_failed_ = state.counters_failed;
    };
    const std::unique_ptr<Source> source =
        make_translate_source(layout_.translated, {}, nullptr,
                              PassSetup{config_, selection_.plan, timed_readers(timed), on_end});
    std::optional<PassLog> log;
    try {
      log.emplace(source->start(), 0);
    } catch (const Error& error) {
      // The first pass's counts must not be lost, as when the command has removed its own file.
      outcome.notices.push_back(fmt::format("a native pass could not start: {}", error.what()));
      return false;
    }
    Outcome later = source->run(*log);
    // A pass that was cut short would only spoil the median of the whole ones.
    if (end_requests() != 0 && !pass_cycles_.empty()) return false;
    outcome.interrupted = end_requests() != 0;
    if (later.omissions.size() == outcome.omissions.size()) later.omissions.clear();
    merge_outcome(later, outcome);
    if (counters_failed_) return false;
    if (pass_cycles_.empty()) outcome.core_rate = later.core_rate;

    uint64_t cycles = 0;
    for (size_t index = 0; index < timed.size(); ++index) {
      const PassLog::Life& life = log->lives[log->by_end[index]];
      const auto known = by_lineage_.find(timed[index].lineage);
      if (known == by_lineage_.end()) {
        if (pass_cycles_.empty() && !job_.region)
          strangers_.push_back({life.thread, timed[index].end});
        continue;
      }
      cycles += series_[known->second].add_pass(
          align(selection_.routes[known->second], timed[index], withdrawn, config_.spacing));
      native_notes_[known->second] |= life.points.back().notes & kNoteLost;
    }
    pass_cycles_.push_back(cycles);
    return true;
  }

  void replay(Sink& sink) {
    std::vector<size_t> thread_of(log_->lives.size());
    for (size_t index = 0; index < log_->by_end.size(); ++index)
      thread_of[log_->by_end[index]] = index;
    std::map<size_t, std::pair<JoinedRows, size_t>> live;  // With the next point of its life.
    const auto state_of = [&](size_t life) -> std::pair<JoinedRows, size_t>& {
      const NativeSeries& series = series_[thread_of[life]];
      const auto found = live.find(life);
      if (found != live.end()) return found->second;
      const JoinedRows rows(layout_, log_->lives[life].thread,
                            series.passes() != 0 ? &series : nullptr, rows_, sink);
      return live.try_emplace(life, rows, 0).first->second;
    };

    Batch batch(job_.layout.columns.size());
    for (const auto& entry : log_->entries) {
      if (const auto* mapping = std::get_if<CodeMapping>(&entry)) {
        sink.code_mapped(*mapping);
      } else if (const auto* marked = std::get_if<PassLog::Marked>(&entry)) {
        state_of(marked->life).first.add(marked->mark, batch);
      } else {
        const auto [index, points] = std::get<PassLog::Snapshots>(entry);
        const PassLog::Life& life = log_->lives[index];
        auto& [rows, next] = state_of(index);
        for (const size_t end = next + points; next < end; ++next) {
          const Snapshot snapshot = {
              life.counts_at(next), life.points[next].notes, {}, life.points[next].address};
          const Notes notes =
              pass_cycles_.empty() ? layout_.native_lacking : native_notes_[thread_of[index]];
          next + 1 < life.points.size() ? rows.add(snapshot, batch)
                                        : rows.finish(snapshot, notes, batch);
        }
        flush_rows(batch, sink);
        if (next == life.points.size()) live.erase(index);
      }
    }
    for (const Stranger& stranger : strangers_) {
      std::vector<uint64_t> counts;
      for (const JoinedLayout::Feed& feed : layout_.feeds) {
        const bool is_spread = feed.reading >= NativeSeries::kLeastReading;
        counts.push_back(
            feed.column ? 0 : stranger.readings[is_spread ? layout_.cycles_reading : feed.reading]);
      }
      sink.thread_ended(stranger.thread, {counts, kNoteEstimated});
      ++rows_[static_cast<size_t>(Doubt::kRunsDiffer)];
    }
  }

  void explain(Outcome& outcome) const {
    if (log_->overflowed) outcome.notices.emplace_back(kRowsOverflowedNotice);
    if (unfit_ != wire::Unfit::kNo) {
      outcome.notices.push_back(
          fmt::format("there was no native pass, since the program {}; leave out --passes",
                      unfit_ == wire::Unfit::kUsesGs ? "uses the GS register"
                                                     : "counts itself with libperfslice"));
    } else if (counters_failed_) {
      outcome.notices.emplace_back(
          "a native pass could not keep its hardware counters; ask for fewer events");
    } else if (pass_cycles_.empty() && end_requests() != 0) {
      outcome.notices.emplace_back("the run was interrupted before its native pass");
    }
    if (pass_cycles_.empty()) return;
    explain_differences(outcome.notices);
    if (job_.layout.clock.kind == Clock::Kind::kEvent)
      outcome.notices.push_back(estimated_rows_notice(rows_));
    if (pass_cycles_.size() == 1) return;
    const auto [least, most] = std::ranges::minmax(pass_cycles_);
    outcome.notices.push_back(
        fmt::format("each stretch has the median of {} native passes, which took from {} to {} "
                    "cycles, a spread of {}",
                    pass_cycles_.size(), least, most, percentage(most - least, least)));
  }

  void explain_differences(std::vector<std::string>& notices) const {
    uint64_t all = 0;
    uint64_t differing = 0;
    size_t missing = 0;
    bool differs = false;
    for (const NativeSeries& series : series_) {
      const uint64_t instructions = series.end().instructions;
      all += instructions;
      differing += series.passes() != 0 ? series.differing_instructions() : instructions;
      missing += series.passes() == 0 ? 1 : 0;
      differs |= series.passes() == 0 || series.differs();
    }
    if (missing != 0 || !strangers_.empty()) {
      notices.push_back(fmt::format(
          "the runs had different threads: {} only the translated one, and {} only the native one",
          missing, strangers_.size()));
    }
    if (!differs) return;
    notices.push_back(fmt::format(
        "the runs differ in {} of the instructions{}; each total is true of its own run",
        percentage(differing, all),
        series_.size() > 1 ? ", as threads and processes that race often do" : ""));
  }

  const Job job_;
  const std::vector<HostedEvent> hosted_;
  const JoinedLayout layout_;
  wire::PassConfig config_;
  const off_t input_offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);

  std::vector<FoundThread> found_;
  std::unique_ptr<Source> first_;
  std::optional<PassLog> log_;
  wire::Unfit unfit_ = wire::Unfit::kNo;
  bool counters_failed_ = false;

  // A thread's index is its place in the order in which the first pass's threads ended.
  std::unordered_map<uint64_t, size_t> by_lineage_;
  Selection selection_;
  std::vector<NativeSeries> series_;
  std::vector<Notes> native_notes_;
  std::vector<Stranger> strangers_;
  std::vector<uint64_t> pass_cycles_;
  RowsByDoubt rows_ = {};
};

}  // namespace

void check_native_pass() {
  struct stat input = {};
  const bool is_stream =
      fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode));
  if (is_stream || isatty(STDIN_FILENO) != 0) {
    throw Error(
        fmt::format(
            "--passes runs the command twice, and standard input is {}, which cannot be read twice",
            is_stream ? "a pipe" : "a terminal"),
        "redirect it from a file, as in `< input.txt`, or add `< /dev/null`");
  }
  if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0) != 0) {
    throw Error("a native pass needs syscall user dispatch, which this kernel lacks",
                "use Linux 5.11 or later, or leave out --passes");
  }
}

std::unique_ptr<Source> make_native_source(const Job& job, const std::vector<HostedEvent>& hosted) {
  return std::make_unique<NativeSource>(job, hosted);
}

}  // namespace perfslice
