#include <array>
#include <cmath>
#include <cstdlib>

#include "analysis/metrics/metric.h"
#include "core/column.h"
#include "core/error.h"
#include "fuzz/read_all.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace perfslice;
  static const std::vector<Column> kColumns = {{.name = "instructions:u", .event = "instructions"},
                                               {.name = "tsc/cycles/", .event = "cycles"},
                                               {.name = "branch-misses"},
                                               {.name = "a"}};
  constexpr std::array<uint64_t, 4> kCounts = {1000, UINT64_MAX, 0, 7};
  const auto find = [](std::string_view name) {
    const std::vector<size_t> found = columns_named(kColumns, name);
    return found.empty() ? std::nullopt : std::optional(found[0]);
  };
  try {
    const Metric metric = Metric::parse_definition(test::text_of(data, size),
                                                   {find, [](std::string_view) { return ""; }});
    if (!std::isfinite(metric.of({.wall_ns = 5, .counts = kCounts}).value_or(0))) std::abort();
  } catch (const Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
