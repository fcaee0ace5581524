#include "cli/report_simpoints.h"

#include <fmt/core.h>

#include <array>

#include "analysis/simpoints.h"
#include "cli/destination.h"
#include "cli/report_vectors.h"
#include "core/error.h"
#include "core/text.h"
#include "events/quantity.h"

namespace perfslice {
namespace {

// Of one thread.
struct ProjectedRows {
  std::vector<WeightedPoint> points;
  std::vector<std::vector<uint64_t>> counts;
  bool last_is_partial = false;
};

size_t parse_most_points(const std::optional<std::string>& text) {
  constexpr uint64_t kDefault = 10;
  constexpr uint64_t kLimit = 100;
  const uint64_t most = text ? parse_count(*text, "--max-k") : kDefault;
  if (most != 0 && most <= kLimit) return most;
  throw Error(fmt::format("--max-k: {} is not from 1 to {}", most, kLimit),
              "give a number like 30");
}

void write_whole(OutputFile& file, const std::string& text) {
  file.commit();
  file.write(text);
  if (const std::optional<Error> failure = file.finish()) throw Error(*failure);
}

Grid points_grid(const ProjectedRows& rows, const std::vector<SimPoint>& points,
                 size_t instructions) {
  Grid grid{{"cluster", "interval", "first instruction", "weight"}};
  uint64_t position = 0;
  size_t row = 0;
  for (const SimPoint& point : points) {
    for (; row < point.row; ++row) position += rows.counts[row][instructions];
    grid.rows.push_back({grid.rows.size(), point.row, position, point.weight});
  }
  return grid;
}

// Each point gives its events per instruction, as a simulator would.
Grid errors_grid(const ProjectedRows& rows, const std::vector<SimPoint>& points,
                 const Layout& layout, size_t instructions) {
  Grid grid{{"event", "run", "simpoints", "error"}};
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (column == instructions) continue;
    double events = 0;
    double all = 0;
    for (const std::vector<uint64_t>& counts : rows.counts) {
      events += static_cast<double>(counts[column]);
      all += static_cast<double>(counts[instructions]);
    }
    double predicted = 0;
    for (const SimPoint& point : points) {
      const std::vector<uint64_t>& counts = rows.counts[point.row];
      predicted += point.weight * static_cast<double>(counts[column]) /
                   static_cast<double>(counts[instructions]);
    }
    const double actual = events / all;
    grid.rows.push_back(
        {layout.columns[column].name, actual, predicted,
         actual != 0 ? Cell(Percent{100 * (predicted / actual - 1), true}) : Cell()});
  }
  return grid;
}

}  // namespace

SimPointFlags::SimPointFlags(CommandLine& line) {
  line.value("--simpoints", prefix, "PREFIX",
             "Cluster the vectors of `record --bbv`, and write PREFIX.simpoints\n"
             "and PREFIX.weights");
  line.value("--max-k", most, "N", "At most this many SimPoints (10)");
  line.value("--seed", seed, "N", "For the clustering; the same seed gives the same SimPoints");
}

bool SimPointFlags::wanted() const {
  if (!prefix && (most || seed)) {
    throw Error("--max-k and --seed are for --simpoints", "add --simpoints PREFIX");
  }
  if (prefix && (prefix->empty() || prefix->starts_with('-') || prefix->ends_with('/'))) {
    throw Error("--simpoints: " + in_quotes(*prefix) + " is not the start of a file's name",
                "write it like --simpoints out/gcc");
  }
  return prefix.has_value();
}

void report_simpoints(Reading& reading, const Query& query, const SimPointFlags& flags,
                      const OutputOptions& output) {
  const size_t most = parse_most_points(flags.most);
  const uint64_t seed = flags.seed ? parse_count(*flags.seed, "--seed") : 0;
  Page page(output);
  OutputFile points_file(*flags.prefix + ".simpoints", false);
  OutputFile weights_file(*flags.prefix + ".weights", false);
  for (const OutputFile* file :
       std::array<const OutputFile*, 3>{&page.file(), &points_file, &weights_file}) {
    reading.protect_from(*file);
  }

  Projection projection(seed);
  std::vector<ProjectedRows> threads;
  RowVectors vectors(reading.layout(), query, [&](const VectorRow& row) {
    threads.resize(std::max(threads.size(), row.thread + 1));
    ProjectedRows& rows = threads[row.thread];
    rows.points.push_back(projection.of(row.blocks, vectors.blocks()));
    rows.counts.emplace_back(row.counts.begin(), row.counts.end());
    rows.last_is_partial = row.partial;
  });
  read_vectors(reading, query, vectors);
  reading.check_readable();
  threads.resize(vectors.threads().size());
  const size_t first = vectors.thread_order()[0];
  const ProjectedRows& rows = threads[first];
  if (rows.points.empty()) {
    throw Error("nothing was counted in the first thread", "pick another with --tid");
  }

  const std::vector<SimPoint> points =
      choose_simpoints(rows.points, rows.last_is_partial, most, seed);
  std::string intervals;
  std::string weights;
  for (size_t cluster = 0; cluster < points.size(); ++cluster) {
    intervals += fmt::format("{} {}\n", points[cluster].row, cluster);
    weights += fmt::format("{:.9f} {}\n", points[cluster].weight, cluster);
  }
  write_whole(points_file, intervals);
  write_whole(weights_file, weights);

  const Layout& layout = reading.layout();
  const size_t instructions = column_of_event(layout, "instructions").value_or(0);
  page.say(fmt::format("{0} SimPoints of {1} intervals, in {2}.simpoints and {2}.weights:",
                       points.size(), rows.points.size(), *flags.prefix));
  if (is_for_people(page.format())) page.put(points_grid(rows, points, instructions));
  page.say("Events per instruction (for cycles, the CPI), and the error of the SimPoints:");
  page.put(errors_grid(rows, points, layout, instructions));
  if (!column_of_event(layout, "cycles")) {
    page.note("for the error in CPI, record with -e model/cycles/");
  }
  if (threads.size() > 1) {
    page.note(fmt::format("they stand for thread {} alone, of {}; --tid picks another",
                          vectors.threads()[first].tid, threads.size()));
  }
  if (is_for_people(page.format())) {
    for (const std::string& caveat : reading.setup().caveats) page.note(caveat);
  }
  page.finish();
}

}  // namespace perfslice
