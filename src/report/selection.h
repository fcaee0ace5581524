#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/rows/query.h"
#include "report/recording.h"

namespace perfslice {

// The part of a run that `report` is asked for, and its interval.
struct Selection {
  std::optional<std::string> interval, from, to;  // As typed; they name the file's events.
  std::vector<int32_t> pids, tids;
  bool totals = false;
  bool per_thread = false;

  bool has_range() const { return from || to; }
  bool narrows() const { return has_range() || !pids.empty() || !tids.empty() || per_thread; }
};

// May call Recording::cut_by_time. Throws Error if the recording cannot give that selection.
Query query_for(const Selection& selection, Recording& recording);

}  // namespace perfslice
