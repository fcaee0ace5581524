// How fast snapshots become text, in each format, and whether memory grows with their number.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <array>

#include "analysis/rows/slicer.h"
#include "events/event_list.h"
#include "os/output_file.h"
#include "output/formats.h"
#include "plan/plan.h"

namespace perfslice {
namespace {

double peak_memory_kb() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss);
}

// Rows of `-I 10k:cycles -e instructions,branches`, with widths that vary as real ones do.
void rows(benchmark::State& state, Format format) {
  const Request request{.interval = parse_interval("10k:cycles"),
                        .events = parse_events("instructions,branches")};
  const Layout layout = plan(request, {}).layout;
  OutputFile file("/dev/null", false);
  TextBuffer text([&](std::string_view piece) { file.write(piece); });
  const auto renderer = make_renderer(layout, {format, ","}, text);
  constexpr int32_t kPid = 123456;
  renderer->run_began(kPid);
  Slicer slicer(layout, kPid, *renderer);
  Batch batch(layout.columns.size());
  batch.thread() = {kPid, kPid, "bench"};

  std::array<uint64_t, 3> counts{};
  uint64_t noise = 1;
  const auto write_batch = [&] {
    batch.clear();
    while (!batch.full()) {
      noise = noise * 6364136223846793005 + 1;
      counts[0] += 9750 + (noise >> 55);
      counts[1] += 5000 + (noise >> 20 & 0x7fff);
      counts[2] += 500 + (noise >> 40 & 0xfff);
      batch.append({counts});
    }
    slicer.snapshots(batch);
  };
  write_batch();
  const double first_batch_kb = peak_memory_kb();
  for ([[maybe_unused]] const auto iteration : state) write_batch();

  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(Batch::kCapacity));
  state.counters["memory_growth_kb"] = peak_memory_kb() - first_batch_kb;
}

BENCHMARK_CAPTURE(rows, csv, Format::kCsv);
BENCHMARK_CAPTURE(rows, jsonl, Format::kJsonLines);
BENCHMARK_CAPTURE(rows, wide, Format::kWide);
BENCHMARK_CAPTURE(rows, separated, Format::kSeparated);
BENCHMARK_CAPTURE(rows, json, Format::kJson);
BENCHMARK_CAPTURE(rows, table, Format::kTable);

}  // namespace
}  // namespace perfslice

BENCHMARK_MAIN();
