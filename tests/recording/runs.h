#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "analysis/rows/query.h"
#include "output/formats.h"
#include "store/input.h"

// Made-up runs, and what `stat`, `record` and `report` make of them, without any process.
namespace perfslice::test {

// Plays the same calls into any sink.
struct MadeUp {
  Header header;
  std::function<void(Sink&)> play;
};

// Any clock and number of columns; threads that come, go, are renamed and reuse ids; up to `most`
// snapshots in a batch.
MadeUp random_runs(uint32_t seed, size_t most, bool with_marks = false);

std::string stat_text(const MadeUp& runs, const Query& query = {}, Format format = Format::kCsv);

// With `chunk_at_once`, no call waits for the next.
std::string recording_of(const MadeUp& runs, bool chunk_at_once = false);

struct Report {
  std::string text;
  Extent extent;
  std::vector<std::string> notices;
};

struct ReportOptions {
  Query query;
  Format format = Format::kCsv;
  bool from_pipe = false;
  uint64_t tick_ns = 0;
};

// Throws Error as `report` would.
Report report_of(std::string_view file, const ReportOptions& options = {});

inline Query totals_only() {
  Query query;
  query.totals = true;
  return query;
}

// Throws if there is no such file.
std::string contents_of(const std::string& path);

}  // namespace perfslice::test
