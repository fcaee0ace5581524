#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/boundaries.h"
#include "core/job.h"
#include "core/source.h"
#include "engine/native/native_series.h"

namespace perfslice {

// How the user's columns come from the two kinds of pass.
struct JoinedLayout {
  explicit JoinedLayout(const Job& job);

  // Where a column's counts are: a column of the translated pass, or else a native reading.
  struct Feed {
    std::optional<size_t> column;
    size_t reading = 0;
  };

  Job translated;  // The job of that pass. It always counts these two columns.
  size_t instructions = 0;
  size_t cycles = 0;
  std::vector<Feed> feeds;
  wire::PassConfig config = {};  // With the spacing and the counters.
  size_t readings = 1;           // How many of wire::Readings are in use.
  size_t cycles_reading = wire::kCyclesReading;
  Clock clock;
  bool native_clock = false;  // The translated pass then has finer rows, from which ours are cut.
  Notes native_lacking = 0;
  Notes kept_notes = 0;  // Those of a translated row that still apply to a joined one.
};

using RowsByDoubt = std::array<uint64_t, kDoubts>;

// Turns one thread's translated snapshots, in order, into the user's.
class JoinedRows {
 public:
  // `series` is null if no native pass had the thread.
  JoinedRows(const JoinedLayout& layout, const Thread& thread, const NativeSeries* series,
             RowsByDoubt& rows, Sink& sink);

  void add(const Snapshot& translated, Batch& batch);
  void add(Mark mark, Batch& batch);
  // `notes` are for the last row.
  void finish(const Snapshot& translated, Notes notes, Batch& batch);

 private:
  using Position = NativeSeries::Position;

  Position locate(std::span<const uint64_t> translated) const;
  void cut_native_rows(std::span<const uint64_t> translated, const Position& position,
                       uint64_t address, Batch& batch);
  std::vector<uint64_t>& counts_at(std::span<const uint64_t> translated, const Position& position);
  Snapshot close_row(std::span<const uint64_t> translated, const Position& position, Doubt least);
  void append(const Snapshot& row, Batch& batch);

  const JoinedLayout& layout_;
  const Thread& thread_;
  const NativeSeries* series_;
  RowsByDoubt& rows_;
  Sink& sink_;
  Boundaries boundaries_;

  Position row_start_;
  std::vector<uint64_t> at_row_start_;
  std::vector<uint64_t> counts_;
  Notes notes_ = 0;
  // For a native clock: the latest translated snapshot, and the clock there.
  std::vector<uint64_t> previous_;
  uint64_t previous_clock_ = 0;
  std::vector<uint64_t> between_;
};

// Sends what `batch` holds, and empties it.
void flush_rows(Batch& batch, Sink& sink);

}  // namespace perfslice
