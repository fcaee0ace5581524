#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/column.h"

namespace perfslice {

// The columns that `name` may mean, in any case: the one that is called so, or else all that count
// this event, so that "cycles" finds "tsc/cycles/" and "cycles:u".
std::vector<size_t> columns_named(const std::vector<Column>& columns, std::string_view name);

// A count that is estimated from samples has a second column, which counts those samples.
inline constexpr std::string_view kSamplesPrefix = "samples:";
inline bool counts_samples(const Column& column) { return column.name.starts_with(kSamplesPrefix); }
std::optional<size_t> samples_of(const std::vector<Column>& columns, size_t index);

// "a, b, c", without the columns of samples.
std::string column_names(const std::vector<Column>& columns);

}  // namespace perfslice
