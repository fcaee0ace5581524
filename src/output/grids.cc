#include "output/grids.h"

#include <algorithm>

#include "analysis/profile/profile_sum.h"
#include "core/text.h"
#include "output/fields.h"

namespace perfslice {
namespace {

// IPC first. If any event counts misses, people get only IPC and the ratios of misses.
std::vector<Ratio> phase_ratios(const std::vector<Column>& columns, bool for_people) {
  const auto is_miss = [](const Column& column) { return column.event.ends_with("misses"); };
  const bool only_misses = for_people && std::ranges::any_of(columns, is_miss);
  std::vector<Ratio> ratios;
  const std::optional<Ratio> ipc = Ratio::instructions_per_cycle(columns);
  if (ipc) ratios.push_back(*ipc);
  for (size_t column = 0; column < columns.size(); ++column) {
    const std::optional<Ratio> ratio = Ratio::choose(columns, column);
    if (!ratio || (ipc && ratio->name(columns) == ipc->name(columns))) continue;
    // People get the CPI stack instead.
    if (for_people && columns[column].event.starts_with("cycles-")) continue;
    if (!only_misses || is_miss(columns[column])) ratios.push_back(*ratio);
  }
  return ratios;
}

class PhaseLines {
 public:
  PhaseLines(const Layout& layout, const std::vector<Metric>& metrics, bool for_people,
             bool names_threads)
      : layout_(layout),
        metrics_(metrics),
        ratios_(phase_ratios(layout.columns, for_people)),
        time_(layout.columns,
              layout.clock.kind == Clock::Kind::kEvent ? std::optional<size_t>(0) : std::nullopt),
        for_people_(for_people),
        names_threads_(names_threads) {}

  std::vector<std::string> header() const {
    std::vector<std::string> names;
    if (!for_people_) names = {"pid", "tid"};
    if (names_threads_) names.emplace_back("thread");
    names.insert(names.end(), {"phase", "kind", "from", "to", "share"});
    if (for_people_) time_.add_names(true, names);
    names.emplace_back("rows");
    for (const Column& column : layout_.columns) {
      if (has_counts()) names.push_back(column.name);
    }
    for (const Ratio& ratio : ratios_) {
      names.push_back(for_people_ ? ratio.short_name(layout_.columns)
                                  : ratio.name(layout_.columns));
    }
    for (const Metric& metric : metrics_) names.push_back(metric.label(layout_.columns));
    names.insert(names.end(),
                 {"note", for_people_ ? "in function" : "function-share", "function", "file"});
    if (!for_people_) time_.add_names(false, names);
    return names;
  }

  std::vector<Cell> line(const Track& track, size_t index) const {
    const Phase& phase = track.phases[index];
    const auto length = static_cast<double>(track.end - track.begin);
    const double share = length > 0 ? static_cast<double>(phase.end - phase.begin) / length : 1;
    std::vector<Cell> cells;
    if (!for_people_) cells = {int64_t{track.thread.pid}, int64_t{track.thread.tid}};
    if (names_threads_) cells.emplace_back(track.title());
    cells.insert(cells.end(), {uint64_t{index + 1}, phase.kind_name(), phase.begin, phase.end,
                               Percent{100 * share}});
    std::vector<uint64_t> whole(phase.counts.size());
    for (const Phase& each : track.phases) add_counts(each.counts, whole);
    if (for_people_) time_.add(phase.counts, whole, cells);
    cells.emplace_back(phase.rows);
    if (has_counts()) cells.insert(cells.end(), phase.counts.begin(), phase.counts.end());
    for (const Ratio& ratio : ratios_) cells.push_back(cell_of(ratio.value(phase.row())));
    for (const Metric& metric : metrics_) cells.push_back(cell_of(metric.of(phase.row())));
    cells.emplace_back(for_people_ ? scoped_note_text(phase.notes, layout_.columns)
                                   : note_text(phase.notes));
    if (const Function* function = phase.function) {
      cells.insert(cells.end(), {Percent{100 * phase.function_share}, function->name,
                                 for_people_ ? base_name(function->file) : function->file});
    } else {
      cells.resize(cells.size() + 3);
    }
    if (!for_people_) time_.add(phase.counts, whole, cells);
    return cells;
  }

 private:
  bool has_counts() const { return !for_people_ || ratios_.empty(); }

  const Layout& layout_;
  const std::vector<Metric>& metrics_;
  const std::vector<Ratio> ratios_;
  const TimeCells time_;
  const bool for_people_;
  const bool names_threads_;
};

}  // namespace

CountCells::CountCells(const Layout& layout, const std::vector<Metric>& metrics)
    : columns_(layout.columns), metrics_(metrics), ipc_(Ratio::instructions_per_cycle(columns_)) {}

void CountCells::add_names(std::vector<std::string>& header) const {
  for (const Column& column : columns_) header.push_back(column.name);
  if (ipc_) header.push_back(ipc_->name(columns_));
  for (const Metric& metric : metrics_) header.push_back(metric.label(columns_));
}

void CountCells::add(const Row& sum, std::vector<Cell>& cells) const {
  for (size_t column = 0; column < sum.counts.size(); ++column) {
    cells.push_back(sum.has_count(column) ? Cell(sum.counts[column]) : Cell());
  }
  if (ipc_) cells.push_back(cell_of(ipc_->value(sum)));
  for (const Metric& metric : metrics_) {
    cells.push_back(metric.uses_wall_time() ? Cell() : cell_of(metric.of(sum)));
  }
}

TimeCells::TimeCells(const std::vector<Column>& columns, std::optional<size_t> ranked_by)
    : stack_(CpiStack::find(columns)) {
  const auto cycles =
      static_cast<size_t>(std::ranges::find(columns, "cycles", &Column::event) - columns.begin());
  if (cycles != columns.size() && cycles != ranked_by) cycles_ = cycles;
}

void TimeCells::add_names(bool for_people, std::vector<std::string>& header) const {
  if (cycles_) header.emplace_back(for_people ? "of cycles" : "cycles-share");
  for (size_t part = 0; stack_ && part < stack_->parts.size(); ++part)
    header.push_back(std::string(for_people ? "CPI " : "model/cpi-") + CpiStack::kParts[part] +
                     (for_people ? "" : "/"));
}

void TimeCells::add(std::span<const uint64_t> part, std::span<const uint64_t> whole,
                    std::vector<Cell>& cells) const {
  const auto quotient = [](uint64_t above, uint64_t below) {
    return static_cast<double>(above) / static_cast<double>(below);
  };
  if (cycles_)
    cells.push_back(whole[*cycles_] != 0
                        ? Cell(Percent{100 * quotient(part[*cycles_], whole[*cycles_])})
                        : Cell());
  if (!stack_) return;
  for (const size_t column : stack_->parts)
    cells.push_back(part[stack_->instructions] != 0
                        ? Cell(quotient(part[column], part[stack_->instructions]))
                        : Cell());
}

Grid region_grid(const Totals& totals, const Layout& layout, const std::vector<Metric>& metrics,
                 bool is_brief) {
  const CountCells counts(layout, metrics);
  Grid grid{{"kind", "name", "times"}};
  counts.add_names(grid.header);
  // Whatever the run lost may have been in any region, and any region may have been cut short.
  const Notes notes = totals.ending_notes | (totals.overall.notes & kNoteLost);
  const size_t sums_end = grid.header.size();
  for (const char* figure : {"median:", "p99:", "max:"})
    grid.header.push_back(figure + layout.columns[totals.region_key].name);
  grid.header.insert(grid.header.end(), {"slowest-tid", "slowest-from", "slowest-to"});
  const bool has_notes =
      notes != 0 || !std::ranges::all_of(totals.regions, &RegionTotal::percentiles_are_exact);
  if (has_notes) grid.header.emplace_back("note");

  for (const RegionTotal& region : totals.regions) {
    std::vector<Cell>& cells = grid.rows.emplace_back();
    cells = {region.is_point ? "mark" : "region", region.name, region.times};
    if (region.counted) counts.add({.counts = region.counts}, cells);
    cells.resize(sums_end);
    if (region.counted && (region.times > 1 || !is_brief)) {
      cells.insert(cells.end(), {region.median, region.p99, region.maximum});
    }
    if (region.counted && region.slowest.to != 0 && !is_brief) {
      cells.insert(cells.end(), {static_cast<uint64_t>(region.slowest.tid), region.slowest.from,
                                 region.slowest.to});
    }
    if (!has_notes) continue;
    cells.resize(grid.header.size() - 1);
    cells.emplace_back(region.percentiles_are_exact
                           ? note_text(notes)
                           : note_text(notes | kNoteEstimated) + " (median, p99)");
  }
  return grid;
}

Grid phase_grid(const std::vector<const Track*>& tracks, const Layout& layout,
                const std::vector<Metric>& metrics, bool for_people) {
  const PhaseLines lines(layout, metrics, for_people, !for_people || tracks.size() > 1);
  Grid grid{lines.header()};
  for (const Track* track : tracks) {
    for (size_t index = 0; index < track->phases.size(); ++index) {
      grid.rows.push_back(lines.line(*track, index));
    }
  }
  return grid;
}

}  // namespace perfslice
