#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/query.h"
#include "cli/command_line.h"
#include "cli/reading.h"

namespace perfslice {

// The options of `report` that choose a part of the run, and its rows.
class QueryFlags {
 public:
  explicit QueryFlags(CommandLine& line);

  bool has_range() const { return from_ || to_; }
  bool has_interval() const { return interval_.has_value(); }
  bool wants_totals() const { return totals_; }
  bool narrows() const { return from_ || to_ || !pids_.empty() || !tids_.empty() || per_thread_; }

  // After the line is parsed. It may have `reading` cut by time. Throws Error.
  Query query(Reading& reading) const;

 private:
  std::optional<Amount> interval(Reading& reading) const;
  void read_range(Reading& reading, Query& query) const;
  void read_threads(const Reading& reading, Query& query) const;

  std::optional<std::string> interval_, from_, to_;
  std::vector<std::string> pids_, tids_;
  bool totals_ = false;
  bool per_thread_ = false;
};

}  // namespace perfslice
