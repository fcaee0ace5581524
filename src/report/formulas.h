#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/metrics/metric.h"
#include "core/layout.h"
#include "report/output.h"

// Events and formulas as users type them, matched with columns. Errors start with `option`.
namespace perfslice {

// Finds a column by printed name, event, or one of perf's aliases. Throws Error if several match.
std::optional<size_t> find_column(const Layout& layout, std::string_view name,
                                  std::string_view option);
// The same, but throws Error if there is none.
size_t column_of(const Layout& layout, std::string_view name, std::string_view option);

// The arguments of --metric.
std::vector<Metric> parse_metrics(const std::vector<std::string>& definitions,
                                  const Layout& layout);

// The `recorded` metric definitions that suit `layout` and that `given` does not replace, followed
// by `given`.
std::vector<std::string> with_recorded(const std::vector<std::string>& recorded,
                                       const std::vector<std::string>& given, const Layout& layout);

// Parses a ranking key: the name of one of the `metrics`, an event, or a formula.
Metric parse_key(std::string_view text, const Layout& layout, const std::vector<Metric>& metrics,
                 std::string_view option);

// Parses the output's metrics and charts into its style. Throws Error if they do not suit `layout`.
void fit_to_columns(Output& output, const Layout& layout);

}  // namespace perfslice
