#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "store/header.h"
#include "store/perf_data/preamble.h"

namespace perfslice {

// The columns for an event's counts and, if it is kept, for its number of samples.
struct EventColumns {
  std::optional<size_t> counts;
  std::optional<size_t> samples;
};

// Fills in the header's layout and caveats, and returns the columns of each event. The copies of an
// event for each kind of core share theirs. The layout is empty if no event counts anything.
std::vector<EventColumns> lay_out(const Preamble& preamble, Header& header);

}  // namespace perfslice
