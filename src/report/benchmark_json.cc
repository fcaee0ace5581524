#include "report/benchmark_json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/profile/profile_sum.h"
#include "core/error.h"
#include "core/text.h"
#include "report/profile_views.h"
#include "report/tables.h"
#include "symbols/function_names.h"

namespace perfslice {
namespace {

using Json = nlohmann::ordered_json;

void add_functions(const ProfileSum& sum, const Layout& layout, const std::string& command,
                   size_t top, Json& benchmarks) {
  std::map<std::string, std::vector<uint64_t>> by_name;
  for (const FunctionCounts& each : by_function(sum)) {
    std::vector<uint64_t>& counts = by_name[without_clone_marks(sum.code().name_of(each.function))];
    counts.resize(each.own.size());
    add_counts(each.own, counts);
  }
  std::vector<std::pair<std::string, std::vector<uint64_t>>> ranked(by_name.begin(), by_name.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second[0]; });
  ranked.resize(std::min(ranked.size(), top));
  for (const auto& [name, counts] : ranked) {
    for (size_t column = 0; column < counts.size(); ++column) {
      benchmarks[command + ": " + printable(name)]
                [printable(layout.columns[sum.code().columns[column]].name)]["value"] =
                    counts[column];
    }
  }
}

}  // namespace

void report_benchmark(Recording& recording, Query query, BenchmarkFormat format,
                      const Output& output) {
  const size_t top = std::exchange(query.top, 0);
  if (top != 0 && !recording.job().profile)
    throw Error("--top: " + recording.name() + " has no exact counts of functions",
                "record it with --profile");
  Output plain = output;
  plain.style.format = Format::kCsv;  // So that notes go to stderr.
  GridPrinter printer(plain);
  recording.protect_from(printer.file());
  query.totals = top == 0;
  if (top != 0) recording.read_profiles();
  ProfileSum sum(recording.layout(), nullptr);
  RowPipeline pipeline(recording.job(), query, sum);
  recording.replay(pipeline, query);
  const Summary summary = pipeline.summary();
  const Row total = summary.totals.overall.row(summary.totals.wall_ns);
  // These formats have no place for a note, and a service would take the drop for a gain.
  if (!pipeline.flaw().empty() || (flags_of(total.notes) & (kNoteLost | kNoteThrottled)) != 0) {
    throw Error("the run in " + recording.name() + " " +
                    (pipeline.flaw().empty() ? "lost counts" : pipeline.flaw()),
                "`report --totals` tells more; record it again");
  }

  const std::vector<Column>& columns = recording.layout().columns;
  const std::string command = printable(summary.command);
  Json benchmarks = Json::object();
  const auto add = [&](const std::string& name, const Row& row) {
    for (size_t column = 0; column < columns.size(); ++column) {
      if (row.has_count(column) && !columns[column].counts_samples)
        benchmarks[name][printable(columns[column].name)]["value"] = row.counts[column];
    }
    for (const Metric& metric : output.style.metrics) {
      if (const std::optional<double> value = metric.of(row))
        benchmarks[name][metric.label(columns)]["value"] = *value;
    }
  };
  add(command, total);
  for (const RegionTotal& region : summary.totals.regions) {
    if (!region.is_point && region.counted)
      add(command + ": " + printable(region.name), {.counts = region.counts});
  }
  add_functions(sum, layout_of_profile(recording.job()), command, top, benchmarks);

  Json list = Json::array();
  for (const auto& benchmark : benchmarks.items()) {
    for (const auto& measure : benchmark.value().items()) {
      list.push_back({{"name", benchmark.key() + " (" + measure.key() + ")"},
                      {"unit", measure.key()},
                      {"value", measure.value()["value"]}});
    }
  }
  printer.text().put((format == BenchmarkFormat::kBencher ? benchmarks : list).dump(2) + "\n");
  finish_report(printer, pipeline, recording);
}

}  // namespace perfslice
