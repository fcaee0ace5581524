#include "store/perf_data/perf_input.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "core/column.h"
#include "core/error.h"
#include "store/perf_data/item_parser.h"
#include "store/perf_data/perf_file.h"
#include "store/perf_data/sample_player.h"
#include "store/perf_data/stat_player.h"

namespace perfslice {
namespace {

class PerfInput final : public Input {
 public:
  PerfInput(BufferedSource source, const std::string& name, const OpenParts& open_parts)
      : name_(name), file_(std::move(source), name) {
    const Preamble& preamble = file_.preamble();
    header_.facts = preamble.facts;
    header_.job.subject =
        preamble.command.empty() ? std::vector<std::string>{"perf record"} : preamble.command;
    columns_ = lay_out(preamble, header_);
    if (header_.job.layout.columns.empty()) {
      throw Error(name_ + " has no event that counts anything",
                  "record one, as in `perf record -e cycles`; traces are not decoded");
    }
    preamble.from_perf_stat ? prepare_counts() : prepare_samples(open_parts);
  }

  const Header& header() const override { return header_; }

  bool cut_by_time(uint64_t period_ns) override {
    if (counts_) return false;
    for (const Attribute& event : file_.preamble().events) {
      if (event.counts_events() && (event.sample_type & PERF_SAMPLE_TIME) == 0) return false;
    }
    header_.job.layout.clock = {Clock::Kind::kWallTime, period_ns};
    // Even a group's counts were not read at the ticks, so its rows are estimated.
    header_.job.layout.estimated |= !header_.sampled;
    return true;
  }

  Extent replay(Sink& out, Detail /*detail*/,
                const std::function<void(SymbolTable)>& /*take_symbols*/) override {
    return counts_ ? replay_counts(*counts_, out) : replay_samples(parser_.value(), out);
  }

 private:
  void prepare_counts() {
    StatPlayer& player =
        counts_.emplace(file_.preamble().events, columns_, header_.job.layout.columns.size());
    while ((first_count_ = file_.next()) && player.configure(*first_count_)) {
    }
    if (player.interval_ns() != 0)
      header_.job.layout.clock = {Clock::Kind::kWallTime, player.interval_ns()};
  }

  void prepare_samples(const OpenParts& open_parts) {
    parser_.emplace(file_.preamble());
    if (!file_.preamble().has_data_beside) return;
    for (ByteSource* source : open_parts ? open_parts() : std::vector<ByteSource*>())
      parts_.emplace_back(BufferedSource(*source), file_);
    if (parts_.empty()) {
      throw Error(name_ + " is only a part of what `perf record --threads` wrote",
                  "name the whole folder");
    }
  }

  template <typename Read>
  Extent extent_of(Read read) {
    try {
      read();
    } catch (const Malformed& fault) {
      const bool in_part = reading_ != &file_;
      return {Extent::Kind::kUnreadable, fmt::format("{}{} is damaged in the record at byte {}: {}",
                                                     in_part ? "a file beside " : "", name_,
                                                     reading_->offset(), fault.what())};
    }
    if (!file_.incomplete() && std::ranges::none_of(parts_, &PerfFile::incomplete)) return {};
    return {Extent::Kind::kIncomplete,
            name_ + " is incomplete: perf died or is still running, or the file was cut"};
  }

  Extent replay_counts(StatPlayer& player, Sink& out) {
    player.begin(out);
    Extent extent = extent_of([&] {
      for (std::optional<PerfRecord> record = first_count_; record; record = file_.next())
        player.play(*record, out);
    });
    player.finish({}, out);
    return extent;
  }

  Extent replay_samples(ItemParser& parser, Sink& out) {
    SamplePlayer player(header_, file_.preamble().events, columns_, out);
    Extent extent = extent_of([&] {
      read_items(parser, player);
      read_parts(parser, player);
    });
    play_until(UINT64_MAX, player);

    Outcome outcome{.notices = parser.notices(),
                    .omissions = parser.omissions(),
                    .cut_short = extent.kind != Extent::Kind::kWhole};
    if (player.samples() == 0) outcome.notices.push_back(name_ + " holds no samples");
    for (const Attribute& event : file_.preamble().events) {
      if (event.is_trace())
        outcome.notices.push_back("the trace of " + event.name + " is not decoded");
    }
    player.finish(std::move(outcome));
    return extent;
  }

  // perf drains the CPUs' ring buffers in rounds. After a FINISHED_ROUND, no record can still come
  // that is older than the end of the previous round.
  void read_items(ItemParser& parser, SamplePlayer& player) {
    uint64_t settled = 0;
    while (const std::optional<PerfRecord> record = file_.next()) {
      parser.parse(*record, waiting_);
      if (record->type == kRecordFinishedRound && parts_.empty()) {
        play_until(std::exchange(settled, parser.latest_time()), player);
      }
      bound_waiting(player);
    }
  }

  // They have no rounds, so the one that is furthest behind is read next.
  void read_parts(ItemParser& parser, SamplePlayer& player) {
    std::multimap<uint64_t, PerfFile*> by_time;
    for (PerfFile& part : parts_) by_time.emplace(0, &part);
    while (!by_time.empty()) {
      auto behind = by_time.extract(by_time.begin());
      reading_ = behind.mapped();
      const std::optional<PerfRecord> record = reading_->next();
      if (!record) continue;
      const size_t known = waiting_.size();
      parser.parse(*record, waiting_);
      if (waiting_.size() != known) behind.key() = waiting_.back().time;
      by_time.insert(std::move(behind));
      bound_waiting(player);
    }
  }

  void bound_waiting(SamplePlayer& player) {
    constexpr size_t kMostWaiting = 1'000'000;
    if (waiting_.size() < kMostWaiting) return;
    sort_waiting();
    play_until(waiting_[kMostWaiting / 2].time, player);
  }

  void sort_waiting() {
    if (!std::ranges::is_sorted(waiting_, {}, &Item::time)) {
      std::ranges::stable_sort(waiting_, {}, &Item::time);
    }
  }

  void play_until(uint64_t time, SamplePlayer& player) {
    sort_waiting();
    const auto end = std::ranges::upper_bound(waiting_, time, {}, &Item::time);
    for (auto item = waiting_.begin(); item != end; ++item) player.play(*item);
    waiting_.erase(waiting_.begin(), end);
  }

  std::string name_;
  PerfFile file_;
  std::deque<PerfFile> parts_;
  PerfFile* reading_ = &file_;
  Header header_;
  std::vector<EventColumns> columns_;
  // A file has counts or samples.
  std::optional<StatPlayer> counts_;
  std::optional<PerfRecord> first_count_;
  std::optional<ItemParser> parser_;
  std::vector<Item> waiting_;
};

}  // namespace

std::unique_ptr<Input> open_perf_data(BufferedSource source, const std::string& name,
                                      const OpenParts& open_parts) {
  try {
    return std::make_unique<PerfInput>(std::move(source), name, open_parts);
  } catch (const Malformed& fault) {
    throw Error(fmt::format("{} is damaged in its header: {}", name, fault.what()),
                "copy or record it again");
  }
}

}  // namespace perfslice
