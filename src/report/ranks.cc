// The totals of many files: the ranks of one parallel job.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "core/column.h"
#include "core/error.h"
#include "output/fields.h"
#include "report/formulas.h"
#include "report/output.h"
#include "report/tables.h"

namespace perfslice {
namespace {

struct Rank {
  std::optional<uint64_t> number;
  std::string host;
  std::string path;
  std::vector<Cell> values;  // The counts, the elapsed time, then the metrics.
  Notes notes = 0;
};

class Ranks {
 public:
  Ranks(const std::vector<std::string>& metrics, GridPrinter& printer)
      : definitions_(metrics), printer_(printer) {}

  void read(const std::string& path) {
    Recording recording(path);
    recording.protect_from(printer_.file());
    if (ranks_.empty()) adopt_columns(recording);
    if (column_names(recording.layout().columns) != column_names(layout_.columns) ||
        recording.layout().columns.size() != layout_.columns.size()) {
      throw Error(
          fmt::format("{} counts {}, but the first file counts {}", recording.name(),
                      column_names(recording.layout().columns), column_names(layout_.columns)),
          "report them one at a time, or use `perfslice diff`");
    }
    Query query;
    query.totals = true;
    RowSink nothing;
    RowPipeline pipeline(recording.job(), query, nothing);
    recording.replay(pipeline, query);
    add(path, recording.header(), pipeline);
    try {
      recording.check_readable();
    } catch (const Error& error) {
      damage_ = error;
    }
  }

  void print() {
    std::ranges::stable_sort(ranks_, {}, &Rank::number);
    check_numbers();
    printer_.say(fmt::format("The totals of {} files:", ranks_.size()));
    printer_.put(is_for_people(printer_.format()) ? grid_for_people() : grid_for_programs());
    if (is_for_people(printer_.format()))
      printer_.note("imbalance is how far the maximum is above the mean");
    for (const std::string& notice : notices_) printer_.note(notice);
    printer_.finish();
    if (damage_) throw Error(*damage_);
  }

 private:
  void adopt_columns(const Recording& first) {
    layout_ = first.layout();
    layout_.clock = {};
    metrics_ =
        parse_metrics(with_recorded(first.header().job.metrics, definitions_, layout_), layout_);
    for (const Column& column : layout_.columns) names_.push_back(column.name);
    names_.emplace_back("elapsed-ns");
    for (const Metric& metric : metrics_) names_.push_back(metric.label(layout_.columns));
  }

  void add(const std::string& path, const Header& header, const RowPipeline& pipeline) {
    const Summary summary = pipeline.summary();
    const Row total = summary.totals.overall.row(summary.totals.wall_ns);
    Rank& rank = ranks_.emplace_back();
    if (const std::string number = header.fact(fact::kRank); !number.empty()) {
      rank.number = std::strtoull(number.c_str(), nullptr, 10);
    }
    job_size_ = std::max<uint64_t>(job_size_,
                                   std::strtoull(header.fact(fact::kRanks).c_str(), nullptr, 10));
    rank.host = header.fact(fact::kHost);
    rank.path = path;
    for (size_t column = 0; column < total.counts.size(); ++column) {
      rank.values.push_back(total.has_count(column) ? Cell(total.counts[column]) : Cell());
      if (!total.has_count(column)) notes_ |= kLacking.on(column);
    }
    rank.values.push_back(summary.timed ? Cell(summary.exit.elapsed_ns) : Cell());
    for (const Metric& metric : metrics_) rank.values.push_back(cell_of(metric.of(total)));
    rank.notes = total.notes;
    notes_ |= total.notes;
    if (!pipeline.flaw().empty())
      notices_.push_back("the run in '" + path + "' " + pipeline.flaw());
    for (const std::string& omission : pipeline.omissions()) {
      notices_.push_back(fmt::format("in '{}', {}", path, omission));
    }
    for (const std::string& notice : pipeline.notices()) {
      if (std::ranges::count(notices_, notice) == 0) notices_.push_back(notice);
    }
  }

  // Notes repeated and missing ranks: a bad file pattern would give a plausible, wrong total.
  void check_numbers() {
    std::set<uint64_t> seen;
    std::optional<uint64_t> repeated;
    for (const Rank& rank : ranks_) {
      if (rank.number && !seen.insert(*rank.number).second && !repeated) repeated = rank.number;
    }
    if (repeated) {
      notices_.push_back(fmt::format(
          "rank {} is in more than one file, so these may be of different jobs", *repeated));
    }
    if (seen.empty()) return;
    const uint64_t expected = std::max(job_size_, *seen.rbegin() + 1);
    if (expected <= seen.size()) return;
    notes_ |= kNoteLost;
    uint64_t first = 0;
    while (seen.contains(first)) ++first;
    notices_.push_back(fmt::format("ranks without a file: {} of {}, the first being {}",
                                   expected - seen.size(), expected, first));
  }

  // Statistics of one value, over the ranks that have it.
  struct Spread {
    long double sum = 0, lowest = HUGE_VALL, highest = -HUGE_VALL, count = 0;

    long double mean() const { return sum / count; }
    Cell above_mean(std::optional<long double> value) const {
      if (!value || sum <= 0) return {};
      return Percent{static_cast<double>(100 * (*value / mean() - 1))};
    }
  };

  Spread spread(size_t index) const {
    Spread result;
    for (const Rank& rank : ranks_) {
      const std::optional<long double> value = number_in(rank.values[index]);
      if (!value) continue;
      result = {result.sum + *value, std::min(result.lowest, *value),
                std::max(result.highest, *value), result.count + 1};
    }
    return result;
  }

  Grid lines() const {
    Grid grid{{"rank", "host", "file"}};
    grid.header.insert(grid.header.end(), names_.begin(), names_.end());
    grid.header.emplace_back("note");
    for (const Rank& rank : ranks_) {
      std::vector<Cell>& cells = grid.rows.emplace_back();
      cells = {rank.number ? Cell(*rank.number) : Cell(), rank.host, rank.path};
      cells.insert(cells.end(), rank.values.begin(), rank.values.end());
      cells.emplace_back(is_for_people(printer_.format())
                             ? scoped_note_text(rank.notes, layout_.columns)
                             : note_text(rank.notes));
    }
    return grid;
  }

  Grid grid_for_people() const {
    std::vector<std::vector<Cell>> footer;
    for (const char* label : {"total", "min", "mean", "max", "imbalance"}) {
      footer.push_back({Cell(), Cell(), label});
    }
    for (size_t index = 0; index < names_.size(); ++index) {
      const Spread all = spread(index);
      const auto cell = [&](long double value) -> Cell {
        if (all.count == 0) return {};
        if (index > layout_.columns.size() || value >= 0x1p64L) return static_cast<double>(value);
        return static_cast<uint64_t>(std::round(value));
      };
      footer[0].push_back(index < layout_.columns.size() ? cell(all.sum) : Cell());
      footer[1].push_back(cell(all.lowest));
      footer[2].push_back(cell(all.mean()));
      footer[3].push_back(cell(all.highest));
      footer[4].push_back(all.above_mean(all.highest));
    }
    for (std::vector<Cell>& cells : footer) {
      cells.emplace_back(scoped_note_text(notes_, layout_.columns));
    }
    Grid grid = lines();
    grid.rows.insert(grid.rows.end(), footer.begin(), footer.end());
    return grid;
  }

  // No footer: every line is one file's, so that a script can sum the lines.
  Grid grid_for_programs() const {
    Grid grid = lines();
    for (size_t index = 0; index < names_.size(); ++index) {
      const Spread all = spread(index);
      grid.header.push_back("imbalance:" + names_[index]);
      for (size_t row = 0; row < ranks_.size(); ++row) {
        grid.rows[row].push_back(all.above_mean(number_in(ranks_[row].values[index])));
      }
    }
    return grid;
  }

  const std::vector<std::string>& definitions_;
  GridPrinter& printer_;
  Layout layout_;
  std::vector<Metric> metrics_;
  std::vector<std::string> names_;
  std::vector<Rank> ranks_;
  std::vector<std::string> notices_;
  uint64_t job_size_ = 0;
  Notes notes_ = 0;
  std::optional<Error> damage_;
};

}  // namespace

void report_ranks(const std::vector<std::string>& paths, const Output& output) {
  GridPrinter printer(output);
  Ranks ranks(output.metric_definitions, printer);
  for (const std::string& path : paths) ranks.read(path);
  ranks.print();
}

}  // namespace perfslice
