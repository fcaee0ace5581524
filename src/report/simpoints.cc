#include "report/simpoints.h"

#include <fmt/core.h>

#include <array>

#include "analysis/simpoints/simpoints.h"
#include "core/error.h"
#include "core/text.h"
#include "report/output.h"
#include "report/vectors.h"

namespace perfslice {
namespace {

// The rows of one thread.
struct ThreadRows {
  ProjectedRows projected;
  std::vector<std::vector<uint64_t>> counts;

  // Each row's count of `column` per instruction.
  std::vector<double> per_instruction(size_t column) const {
    std::vector<double> rates;
    for (size_t row = 0; row < counts.size(); ++row) {
      rates.push_back(static_cast<double>(counts[row][column]) / projected.points[row].weight);
    }
    return rates;
  }
};

void write_whole(OutputFile& file, const std::string& text) {
  file.commit();
  file.write(text);
  file.close();
}

Grid points_grid(const ThreadRows& rows, const std::vector<SimPoint>& points, size_t instructions) {
  Grid grid{{"cluster", "interval", "first instruction", "weight"}};
  uint64_t position = 0;
  size_t row = 0;
  for (const SimPoint& point : points) {
    for (; row < point.row; ++row) position += rows.counts[row][instructions];
    grid.rows.push_back({grid.rows.size(), point.row, position, point.weight});
  }
  return grid;
}

// A column's events per instruction: in the whole run, and as the points predict them.
struct Prediction {
  double actual = 0;
  double predicted = 0;

  Prediction(const ThreadRows& rows, const std::vector<SimPoint>& points, size_t column) {
    const std::vector<double> rates = rows.per_instruction(column);
    double instructions = 0;
    for (size_t row = 0; row < rates.size(); ++row) {
      actual += static_cast<double>(rows.counts[row][column]);
      instructions += rows.projected.points[row].weight;
    }
    actual /= instructions;
    for (const SimPoint& point : points) predicted += point.weight * rates[point.row];
  }
  double percent() const { return 100 * (predicted / actual - 1); }
};

Grid errors_grid(const ThreadRows& rows, const std::vector<SimPoint>& points, const Layout& layout,
                 size_t instructions) {
  Grid grid{{"event", "run", "simpoints", "error"}};
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (column == instructions) continue;
    const Prediction rate(rows, points, column);
    grid.rows.push_back({layout.columns[column].name, rate.actual, rate.predicted,
                         rate.actual != 0 ? Cell(Percent{rate.percent(), true}) : Cell()});
  }
  return grid;
}

void write_points(const std::vector<SimPoint>& points, OutputFile& intervals_file,
                  OutputFile& weights_file) {
  std::string intervals;
  std::string weights;
  for (size_t cluster = 0; cluster < points.size(); ++cluster) {
    intervals += fmt::format("{} {}\n", points[cluster].row, cluster);
    weights += fmt::format("{:.9f} {}\n", points[cluster].weight, cluster);
  }
  write_whole(intervals_file, intervals);
  write_whole(weights_file, weights);
}

// Only modelled cycles: real ones would give different points for each recording of the same run.
std::optional<size_t> modelled_cycles(const Layout& layout) {
  for (size_t at = 0; at < layout.columns.size(); ++at) {
    const Column& column = layout.columns[at];
    if (column.event == "cycles" && column.origin == Origin::kModelled) return at;
  }
  return std::nullopt;
}

}  // namespace

void report_simpoints(Recording& recording, const Query& query, const SimPointRequest& request,
                      const Output& output) {
  const size_t most = request.most;
  const uint64_t seed = request.seed;
  GridPrinter printer(output);
  OutputFile points_file(*request.prefix + ".simpoints", false);
  OutputFile weights_file(*request.prefix + ".weights", false);
  for (const OutputFile* file :
       std::array<const OutputFile*, 3>{&printer.file(), &points_file, &weights_file}) {
    recording.protect_from(*file);
  }

  Projection projection(seed);
  std::vector<ThreadRows> threads;
  RowVectors vectors(recording.layout(), query, [&](const VectorRow& row) {
    threads.resize(std::max(threads.size(), row.thread + 1));
    ThreadRows& rows = threads[row.thread];
    rows.projected.points.push_back(projection.of(row.blocks, vectors.blocks()));
    rows.counts.emplace_back(row.counts.begin(), row.counts.end());
    rows.projected.last_is_partial = row.partial;
  });
  read_vectors(recording, query, vectors);
  recording.check_readable();
  threads.resize(vectors.threads().size());
  const size_t first = vectors.thread_order()[0];
  const ThreadRows& rows = threads[first];
  if (rows.projected.points.empty()) {
    throw Error("nothing was counted in the first thread", "pick another with --tid");
  }

  const Layout& layout = recording.layout();
  const std::optional<size_t> cycles = modelled_cycles(layout);
  const bool guided = cycles && !request.code_only;
  const std::vector<SimPoint> by_code = choose_simpoints(rows.projected, {}, most, seed);
  const std::vector<SimPoint> points =
      guided ? choose_simpoints(rows.projected, rows.per_instruction(*cycles), most, seed)
             : by_code;
  write_points(points, points_file, weights_file);

  const size_t instructions = column_of_event(layout, "instructions").value_or(0);
  printer.say(fmt::format("{0} SimPoints of {1} intervals, in {2}.simpoints and {2}.weights:",
                          points.size(), rows.projected.points.size(), *request.prefix));
  if (is_for_people(printer.format())) printer.put(points_grid(rows, points, instructions));
  printer.say("Events per instruction (for cycles, the CPI), and the error of the SimPoints:");
  printer.put(errors_grid(rows, points, layout, instructions));
  if (guided) {
    printer.note(fmt::format(
        "this run's model/cycles/ guided the choice, so expect a larger error on another "
        "CPU; with --code-only it is {:+.1f}% here",
        Prediction(rows, by_code, *cycles).percent()));
  } else if (!cycles) {
    printer.note(
        "they were chosen by code alone; record with -e model/cycles/ to tell apart fast and slow "
        "runs of the same code");
  }
  if (threads.size() > 1) {
    printer.note(fmt::format("they stand for thread {} alone, of {}; --tid picks another",
                             vectors.threads()[first].tid, threads.size()));
  }
  if (is_for_people(printer.format())) {
    for (const std::string& caveat : recording.job().caveats) printer.note(caveat);
  }
  printer.finish();
}

}  // namespace perfslice
