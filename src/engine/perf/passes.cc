#include "engine/perf/passes.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <variant>

#include "core/error.h"
#include "core/pass_log.h"
#include "engine/perf/group_sum.h"
#include "os/signals.h"

namespace perfslice {
namespace {

// Interpolates another pass's columns for one thread, at increasing clock counts.
class Partner {
 public:
  // `life` is null if that pass had no such thread.
  Partner(const PassLog::Life* life, const std::vector<size_t>& columns)
      : life_(life), columns_(&columns) {}

  Notes fill(uint64_t position, uint64_t tolerance, std::vector<uint64_t>& counts) {
    if (life_ == nullptr) return lacking();
    const auto position_at = [&](size_t point) { return life_->counts_at(point)[0]; };
    Notes notes = 0;
    while (next_ + 1 < life_->points.size() && position_at(next_) < position)
      notes |= life_->points[next_++].notes;
    const uint64_t end = position_at(next_);
    const uint64_t start = next_ != 0 ? position_at(next_ - 1) : 0;
    if (end < position) {
      copy(next_, counts);
      return notes | lacking();
    }
    const long double share =
        end != start ? static_cast<long double>(position - start) / (end - start) : 1;
    for (const size_t column : *columns_) {
      const uint64_t low = next_ != 0 ? life_->counts_at(next_ - 1)[column] : 0;
      raise_to(counts[column],
               low + static_cast<uint64_t>((life_->counts_at(next_)[column] - low) * share + 0.5L));
    }
    if (end - position <= tolerance) return (notes | life_->points[next_].notes) & ~kNoteLate;
    return (position - start <= tolerance ? notes : notes | kNoteEstimated) & ~kNoteLate;
  }

  Notes fill_last(std::vector<uint64_t>& counts) const {
    if (life_ == nullptr) return lacking();
    copy(life_->points.size() - 1, counts);
    return life_->points.back().notes & ~kNoteLate;
  }

 private:
  Notes lacking() const {
    Notes notes = 0;
    for (const size_t column : *columns_) notes |= kLacking.on(column);
    return notes;
  }

  void copy(size_t point, std::vector<uint64_t>& counts) const {
    for (const size_t column : *columns_) raise_to(counts[column], life_->counts_at(point)[column]);
  }

  const PassLog::Life* life_;
  const std::vector<size_t>* columns_;
  size_t next_ = 0;
};

bool is_input_a_stream() {
  struct stat status {};
  return fstat(STDIN_FILENO, &status) == 0 &&
         (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

class JoinedSource final : public Source {
 public:
  JoinedSource(const Job& job, PassMaker make_pass) : job_(job), make_pass_(std::move(make_pass)) {
    for (const CounterPlan& plan : job_.passes) {
      std::vector<size_t>& columns = columns_.emplace_back();
      for (const GroupVariants& variants : plan.groups) {
        const GroupSum group(variants, job_.layout.columns.size());
        for (size_t column = has_clock() ? 1 : 0; column < job_.layout.columns.size(); ++column) {
          if (group.has(column)) columns.push_back(column);
        }
      }
    }
  }

  int32_t start() override {
    source_ = make_pass_(0);
    return pid_ = source_->start();
  }

  Outcome run(Sink& sink) override {
    Outcome outcome = record(pid_);
    while (passes_.size() < job_.passes.size() && end_requests() == 0) {
      if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
      source_ = make_pass_(passes_.size());
      merge_outcome(record(source_->start()), outcome);
    }
    if (is_input_a_stream()) {
      outcome.notices.emplace_back(
          "stdin is a pipe, so later passes lacked what the first read; redirect it from a file");
    }
    compare(outcome);
    replay(sink);
    return outcome;
  }

 private:
  // A thread of the first pass, and how far it has been reported.
  struct Joined {
    std::vector<Partner> partners;
    std::vector<uint64_t> counts;
    size_t next = 0;
  };

  bool has_clock() const { return job_.layout.clock.kind == Clock::Kind::kEvent; }

  Outcome record(int32_t pid) {
    Outcome outcome =
        source_->run(passes_.emplace_back(pid, kMostKeptRowBytes / job_.passes.size()));
    source_.reset();
    return outcome;
  }

  void compare(Outcome& outcome) const {
    std::vector<uint64_t> lengths;
    bool same_threads = true;
    for (const PassLog& pass : passes_) {
      same_threads &= pass.lives.size() == passes_[0].lives.size();
      uint64_t& length = lengths.emplace_back();
      for (const PassLog::Life& life : pass.lives)
        length += life.counts_at(life.points.size() - 1)[0];
    }
    if (!same_threads) {
      outcome.notices.emplace_back(
          "the passes had different numbers of threads, so their columns may not belong together");
    }
    const auto [least, most] = std::ranges::minmax(lengths);
    if (has_clock() && most - least > most / 100) {
      outcome.notices.push_back(fmt::format(
          "the passes ran for {} to {} {}, so their rows may not match; try --reproducible", least,
          most, job_.layout.columns[0].name));
    }
    if (std::ranges::any_of(passes_, &PassLog::overflowed)) {
      outcome.notices.emplace_back(kRowsOverflowedNotice);
    }
    if (passes_.size() == job_.passes.size()) return;
    outcome.omissions.emplace_back("not every pass was run, so some events were not counted");
    outcome.column_times.assign(job_.layout.columns.size(), {1, 1});
    for (size_t pass = passes_.size(); pass < columns_.size(); ++pass) {
      for (const size_t column : columns_[pass]) outcome.column_times[column].running_ns = 0;
    }
  }

  std::vector<Joined> pair_up() const {
    const std::vector<size_t> first = passes_[0].by_birth();
    std::vector<Joined> joined(first.size(),
                               {.counts = std::vector<uint64_t>(job_.layout.columns.size())});
    for (size_t pass = 1; pass < columns_.size(); ++pass) {
      const auto other = pass < passes_.size() ? passes_[pass].by_birth() : std::vector<size_t>{};
      for (size_t rank = 0; rank < first.size(); ++rank) {
        joined[first[rank]].partners.emplace_back(
            rank < other.size() ? &passes_[pass].lives[other[rank]] : nullptr, columns_[pass]);
      }
    }
    return joined;
  }

  Snapshot join_next(const PassLog::Life& life, Joined& joined) const {
    const size_t at = joined.next++;
    for (size_t column = 0; column < joined.counts.size(); ++column) {
      raise_to(joined.counts[column], life.counts_at(at)[column]);
    }
    Notes notes = life.points[at].notes;
    for (Partner& partner : joined.partners) {
      notes |= joined.next == life.points.size()
                   ? partner.fill_last(joined.counts)
                   : partner.fill(joined.counts[0], job_.layout.clock.period / 100, joined.counts);
    }
    return {joined.counts, notes, life.points[at].time, life.points[at].address};
  }

  void replay(Sink& sink) const {
    std::vector<Joined> joined = pair_up();
    Batch batch(job_.layout.columns.size());
    for (const auto& entry : passes_[0].entries) {
      if (const auto* mapping = std::get_if<CodeMapping>(&entry)) {
        sink.code_mapped(*mapping);
        continue;
      }
      if (std::holds_alternative<PassLog::Marked>(entry)) continue;
      const auto [index, points] = std::get<PassLog::Snapshots>(entry);
      const PassLog::Life& life = passes_[0].lives[index];
      if (joined[index].next + points == life.points.size()) {
        sink.thread_ended(life.thread, join_next(life, joined[index]));
        continue;
      }
      batch.thread() = life.thread;
      batch.clear();
      while (batch.size() < points) batch.append(join_next(life, joined[index]));
      sink.snapshots(batch);
    }
  }

  const Job job_;
  const PassMaker make_pass_;
  std::vector<std::vector<size_t>> columns_;  // The columns of each pass, without the clock.
  std::unique_ptr<Source> source_;
  int32_t pid_ = 0;
  const off_t input_offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  std::vector<PassLog> passes_;
};

}  // namespace

std::unique_ptr<Source> join_passes(const Job& job, PassMaker make_pass) {
  return std::make_unique<JoinedSource>(job, std::move(make_pass));
}

}  // namespace perfslice
