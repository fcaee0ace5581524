#include "plan/native_pass.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.h"

namespace perfslice {
namespace {

using Kind = NativeEvent::Kind;

// As many as wire::kMostCounters. Any x86 core has so many beside the NMI watchdog's.
constexpr size_t kMostNativeCounters = 4;

const char* option_against_passes(const Request& request) {
  if (request.interval.clock.kind == Clock::Kind::kWallTime) return "an interval of wall time";
  if (request.interval.clock.rate_hz != 0) return "-F";
  if (request.delay_ns != 0 || request.start_disabled) return "-D";
  if (request.control) return "--control";
  if (request.limit) return "--limit";
  if (request.alarm) return "--signal";
  if (request.valgrind.obeyed) return "--valgrind-requests";
  return request.block_vectors ? "--bbv" : nullptr;
}

}  // namespace

std::optional<NativeEvent> native_event(const Event& event, const Request& request,
                                        const HostCaps& host) {
  // A name such as tsc/cycles/ or model/cycles/ says where its counts are to come from.
  if (!request.may_rerun || event.family != Family::kCore) return std::nullopt;
  std::optional<PerfEncoding> counter;
  if (host.reads_counters && std::ranges::count(host.unsupported, event.canonical) == 0) {
    counter = event.perf;
  }
  if (event.counted == CountedEvent::kTscCycles) return NativeEvent{Kind::kCycles, counter};
  if (event.counted == CountedEvent::kTscTicks) return NativeEvent{Kind::kTicks};
  if (event.counted || !counter || request.cpu_model) return std::nullopt;
  return NativeEvent{Kind::kOther, counter};
}

void plan_native_passes(const Request& request, Job& job) {
  std::vector<Column>& columns = job.layout.columns;
  if (std::ranges::none_of(columns, &Column::is_native)) return;
  if (const char* option = option_against_passes(request)) {
    throw Error(fmt::format("the native pass of --passes does not work with {}", option),
                "give only one of them, or ask for tsc/cycles/, which needs no second run");
  }
  const auto needs_counter = [](const Column& column) {
    return column.is_native() && std::get<NativeEvent>(column.encoding).counter;
  };
  if (std::cmp_greater(std::ranges::count_if(columns, needs_counter), kMostNativeCounters)) {
    throw Error(
        fmt::format("a native pass reads at most {} hardware counters", kMostNativeCounters),
        "ask for fewer, name some as model/NAME/, or use --engine perf");
  }

  job.native_passes = std::exchange(job.runs, 1);
  const auto cycles = std::ranges::find_if(
      columns, [](const Column& column) { return column.is_native() && column.event == "cycles"; });
  if (job.native_passes == 1 || cycles == columns.end()) return;
  const std::optional<PerfEncoding> counter = std::get<NativeEvent>(cycles->encoding).counter;
  for (const auto& [event, kind] :
       {std::pair("cycles-min", Kind::kLeastCycles), {"cycles-max", Kind::kMostCycles}}) {
    job.layout.listed.push_back(columns.size());
    columns.push_back(
        {fmt::format("native/{}/", event), Origin::kMeasured, NativeEvent{kind, counter}, event});
  }
}

}  // namespace perfslice
