#include "store/perf_data/perf_input.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <utility>

#include "core/column.h"
#include "core/error.h"
#include "store/perf_data/item_parser.h"
#include "store/perf_data/perf_file.h"
#include "store/perf_data/sample_player.h"

namespace perfslice {
namespace {

// Whether one event takes all the samples, and each of them reads all the events.
bool is_one_group(const std::vector<const Attribute*>& events) {
  const Attribute& leader = *events[0];
  if ((leader.sample_type & PERF_SAMPLE_READ) == 0) return false;
  if (events.size() > 1 && (leader.read_format & PERF_FORMAT_GROUP) == 0) return false;
  return std::none_of(events.begin() + 1, events.end(),
                      [](const Attribute* member) { return member->takes_samples(); });
}

bool needs_counter(const Attribute* event) {
  return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT &&
         event->type != PERF_TYPE_BREAKPOINT;
}

// Whether every occurrence is sampled, so that the sum of the periods is the exact count.
bool samples_all(const Attribute* event) {
  return !event->has_frequency() && event->period == 1 && !needs_counter(event) &&
         event->column().unit == Unit::kEvents;
}

void add_column(Column column, Layout& layout) {
  if (std::ranges::count(layout.columns, column.name, &Column::name) != 0) {
    column.name += fmt::format("#{}", layout.columns.size() + 1);
  }
  layout.listed.push_back(layout.columns.size());
  layout.columns.push_back(std::move(column));
}

class PerfInput final : public Input {
 public:
  PerfInput(BufferedSource source, const std::string& name)
      : name_(name), file_(std::move(source), name), parser_(file_.preamble()) {
    const Preamble& preamble = file_.preamble();
    if (preamble.from_perf_stat) {
      throw Error(name + " holds no samples, since `perf stat record` wrote it",
                  "read it with `perf stat report`");
    }
    if (preamble.has_data_beside) {
      throw Error(name + " is only a part of what `perf record --threads` wrote",
                  "record again without --threads");
    }
    header_.facts = preamble.facts;
    header_.job.subject =
        preamble.command.empty() ? std::vector<std::string>{"perf record"} : preamble.command;
    lay_out(preamble.events);
  }

  const Header& header() const override { return header_; }

  bool cut_by_time(uint64_t period_ns) override {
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
    SamplePlayer player(header_, file_.preamble().events, columns_, out);
    Extent extent;
    try {
      read_items(player);
      if (file_.incomplete()) {
        extent = {Extent::Kind::kIncomplete,
                  name_ + " is incomplete: perf died or is still running, or the file was cut"};
      }
    } catch (const Malformed& fault) {
      extent = {Extent::Kind::kUnreadable, fmt::format("{} is damaged in the record at byte {}: {}",
                                                       name_, file_.offset(), fault.what())};
    }
    play_until(UINT64_MAX, player);

    Outcome outcome{.notices = parser_.notices(),
                    .omissions = parser_.omissions(),
                    .cut_short = extent.kind != Extent::Kind::kWhole};
    if (player.samples() == 0) outcome.notices.push_back(name_ + " holds no samples");
    for (const Attribute& event : file_.preamble().events) {
      if (event.is_trace())
        outcome.notices.push_back("the trace of " + event.name + " is not decoded");
    }
    player.finish(std::move(outcome));
    return extent;
  }

 private:
  void lay_out(const std::vector<Attribute>& events) {
    header_.job.call_chains = std::ranges::any_of(
        file_.preamble().events,
        [](const Attribute& event) { return (event.sample_type & PERF_SAMPLE_CALLCHAIN) != 0; });
    Layout& layout = header_.job.layout;
    std::vector<const Attribute*> counted;
    for (const Attribute& event : events) {
      EventColumns& columns = columns_.emplace_back();
      if (!event.counts_events()) continue;
      counted.push_back(&event);
      columns.counts = layout.columns.size();
      add_column(event.column(), layout);
    }
    if (counted.empty()) {
      throw Error(name_ + " has no event that counts anything",
                  "record one, as in `perf record -e cycles`; traces are not decoded");
    }
    header_.sampled = !is_one_group(counted);
    for (size_t column = 0; column < counted.size(); ++column) {
      Estimation& estimation = layout.columns[column].estimation;
      if (!header_.sampled) {
        estimation = Estimation::kApportioned;
      } else if (samples_all(counted[column])) {
        estimation = Estimation::kNever;
      }
      layout.estimated |= estimation == Estimation::kScaled;
    }
    const bool has_period = !header_.sampled && !counted[0]->has_frequency();
    layout.clock = {Clock::Kind::kEvent, has_period ? counted[0]->period : 0};
    if (!header_.sampled) {
      header_.job.caveats = {"what a counter counted after its last sample is not in the file"};
      return;
    }
    header_.job.caveats = {"each count is the sum of the periods of that event's samples"};
    if (std::ranges::count_if(counted, needs_counter) > 1) {
      header_.job.caveats.emplace_back(
          "if the events took turns on the hardware their counts are short, and the file does not "
          "tell");
    }
    for (EventColumns& columns : columns_) {
      if (!columns.counts) continue;
      columns.samples = layout.columns.size();
      const std::string name = samples_name(layout.columns[*columns.counts]);
      layout.columns.push_back(
          {.name = name, .estimation = Estimation::kNever, .counts_samples = true});
    }
  }

  // perf drains the CPUs' ring buffers in rounds. After a FINISHED_ROUND, no record can still come
  // that is older than the end of the previous round.
  void read_items(SamplePlayer& player) {
    constexpr size_t kMostWaiting = 1'000'000;
    uint64_t settled = 0;
    while (const std::optional<PerfRecord> record = file_.next()) {
      parser_.parse(*record, waiting_);
      if (record->type == kRecordFinishedRound) {
        play_until(std::exchange(settled, parser_.latest_time()), player);
      } else if (waiting_.size() >= kMostWaiting) {
        sort_waiting();
        play_until(waiting_[kMostWaiting / 2].time, player);
      }
    }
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
  ItemParser parser_;
  Header header_;
  std::vector<EventColumns> columns_;
  std::vector<Item> waiting_;
};

}  // namespace

std::unique_ptr<Input> open_perf_data(BufferedSource source, const std::string& name) {
  try {
    return std::make_unique<PerfInput>(std::move(source), name);
  } catch (const Malformed& fault) {
    throw Error(fmt::format("{} is damaged in its header: {}", name, fault.what()),
                "copy or record it again");
  }
}

}  // namespace perfslice
