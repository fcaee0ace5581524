#include "store/perf_data/event_columns.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "core/column.h"

namespace perfslice {
namespace {

// The events of one column.
using Copies = std::vector<const Attribute*>;

// A hybrid CPU's groups each have a copy of their software members too.
bool is_copy(const Attribute& event, const Copies& copies, size_t kinds) {
  if (event.name_on_any_core() != copies[0]->name_on_any_core()) return false;
  if (event.core_kind().empty())
    return !event.needs_counter() && event.period == 0 &&
           (event.sample_type & PERF_SAMPLE_READ) != 0 && copies.size() < kinds;
  return std::ranges::none_of(copies, [&](const Attribute* other) {
    return other->core_kind().empty() || other->core_kind() == event.core_kind();
  });
}

// Whether one event takes all the samples, and each of them reads all the events.
bool is_one_group(const std::vector<Copies>& columns) {
  const auto leads = [&](const Attribute* event) {
    return (event->sample_type & PERF_SAMPLE_READ) != 0 &&
           (columns.size() == 1 || (event->read_format & PERF_FORMAT_GROUP) != 0);
  };
  return std::ranges::all_of(columns[0], leads) &&
         std::none_of(columns.begin() + 1, columns.end(), [](const Copies& member) {
           return std::ranges::any_of(member, &Attribute::takes_samples);
         });
}

// Whether every occurrence is sampled, so that the sum of the periods is the exact count.
bool samples_all(const Attribute& event) {
  return !event.has_frequency() && event.period == 1 && !event.needs_counter() &&
         event.column().unit == Unit::kEvents;
}

void add_column(const Copies& copies, Header& header) {
  Layout& layout = header.job.layout;
  Column column = copies[0]->column(header.fact(fact::kArchitecture));
  if (copies.size() > 1) column.name = copies[0]->name_on_any_core();
  if (std::ranges::count(layout.columns, column.name, &Column::name) != 0) {
    column.name += fmt::format("#{}", layout.columns.size() + 1);
  }
  layout.listed.push_back(layout.columns.size());
  layout.columns.push_back(std::move(column));
}

void lay_out_group(const std::vector<Copies>& counted, Job& job) {
  for (Column& column : job.layout.columns) column.estimation = Estimation::kApportioned;
  job.layout.clock = {Clock::Kind::kEvent,
                      counted[0][0]->has_frequency() ? 0 : counted[0][0]->period};
  job.caveats = {"what a counter counted after its last sample is not in the file"};
  if (counted[0].size() > 1)
    job.caveats.emplace_back("each type of core has its own clock, and each row is of one of them");
}

void lay_out_samples(const std::vector<Copies>& counted, std::vector<EventColumns>& columns,
                     Job& job) {
  Layout& layout = job.layout;
  layout.clock = {Clock::Kind::kEvent, 0};
  job.caveats = {"each count is the sum of the periods of that event's samples"};
  if (std::ranges::count_if(counted, [](const Copies& each) { return each[0]->needs_counter(); }) >
      1) {
    job.caveats.emplace_back(
        std::ranges::all_of(counted, [](const Copies& each) { return each[0]->reads_times(); })
            ? "where the events took turns on the hardware, their counts are scaled by the times "
              "in the samples"
            : "if the events took turns on the hardware their counts are short, and the file does "
              "not tell");
  }
  for (size_t column = 0; column < counted.size(); ++column) {
    if (samples_all(*counted[column][0])) layout.columns[column].estimation = Estimation::kNever;
    layout.estimated |= layout.columns[column].estimation == Estimation::kScaled;
    layout.columns.push_back({.name = samples_name(layout.columns[column]),
                              .estimation = Estimation::kNever,
                              .counts_samples = true});
  }
  for (EventColumns& each : columns) {
    if (each.counts) each.samples = counted.size() + *each.counts;
  }
}

}  // namespace

std::vector<EventColumns> lay_out(const Preamble& preamble, Header& header) {
  Job& job = header.job;
  std::vector<EventColumns> columns;
  std::vector<Copies> counted;
  for (const Attribute& event : preamble.events) {
    job.call_chains |= (event.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
    columns.emplace_back();
    if (!event.counts_events()) continue;
    const auto copies = std::ranges::find_if(
        counted, [&](const Copies& each) { return is_copy(event, each, counted[0].size()); });
    columns.back().counts = copies - counted.begin();
    (copies != counted.end() ? *copies : counted.emplace_back()).push_back(&event);
  }
  for (const Copies& copies : counted) add_column(copies, header);
  if (counted.empty()) return columns;
  if (preamble.from_perf_stat) {
    for (size_t column = 0; column < counted.size(); ++column) {
      if (!counted[column][0]->needs_counter())
        job.layout.columns[column].estimation = Estimation::kNever;
    }
    return columns;
  }
  header.sampled = !is_one_group(counted);
  header.sampled ? lay_out_samples(counted, columns, job) : lay_out_group(counted, job);
  return columns;
}

}  // namespace perfslice
