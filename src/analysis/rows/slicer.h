#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "analysis/regions/labeller.h"
#include "analysis/rows/row.h"
#include "analysis/rows/totals.h"
#include "core/job.h"
#include "core/layout.h"
#include "core/source.h"

namespace perfslice {

// Turns one run's cumulative snapshots into rows and totals. It keeps a little state per live
// thread, and none for ended threads unless the layout is per thread.
class Slicer final : public Sink {
 public:
  // Rows stop after `row_limit` ticks, or after that many rows of each thread; totals go on. With a
  // `locator`, the rows of an event clock get a Row::place.
  Slicer(const Layout& layout, int32_t command_pid, RowSink& out, uint64_t row_limit = kNoRowLimit,
         Locator* locator = nullptr);

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void tick(uint64_t time_ns) override;
  void code_mapped(const CodeMapping& mapping) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void profiled(const Thread& thread, RowProfile profile) override;
  void stack_sampled(const Thread& thread, std::span<const uint64_t> chain) override;
  void idle() override { out_.idle(); }

  // Ends the run, in which counting began after `delay_ns`.
  Totals finish(const Outcome& outcome, uint64_t delay_ns);

  bool dropped_rows() const { return dropped_rows_; }

 private:
  // A series of rows: a thread's, or the sum of all.
  struct Series {
    Total total;    // Up to the latest snapshot.
    Total pending;  // The part of `total` that is in no row yet.
    Labels labels;  // The labels of `pending`.
    uint64_t next_interval = 0;
  };

  // What has come ahead of a thread's rows, oldest first.
  struct Ahead {
    std::deque<RowProfile> profiles;
    std::deque<std::vector<uint64_t>> chains;

    void lend(size_t index, Row& row) const;
    void drop(size_t rows, bool chains_too);
  };

  Series new_series(const Thread& thread) const;
  Series& series_of(const Thread& thread);
  void advance(Series& series, const Snapshot& snapshot, Notes kept_in_totals);
  void cut_event_rows(Series& series, const Batch& batch);
  void label_rows(const Thread& thread, std::span<Row> rows);
  void cut_wall_rows(uint64_t time_ns, Notes notes);
  void cut_pending(Series& series, uint64_t position, uint64_t wall_ns, Notes notes,
                   uint64_t address = 0);
  // Ends a run whose file was cut short. Totals that might have grown are marked `lost`.
  Totals break_off();
  bool by_thread() const { return layout_.per_thread || layout_.per_cpu; }

  const Layout& layout_;
  RowSink& out_;
  const uint64_t row_limit_;
  Locator* const locator_;
  const Notes notes_of_totals_;
  bool dropped_rows_ = false;

  std::map<ThreadKey, Series> live_;
  std::map<ThreadKey, Ahead> ahead_;
  std::vector<Series> ended_since_tick_;
  std::vector<Total> ended_;
  Series all_;
  Labeller labeller_;
  uint64_t ticks_ = 0;
  uint64_t last_tick_ns_ = 0;

  // Reused, so that a row allocates nothing.
  std::vector<Row> rows_;
  std::vector<uint64_t> cells_;
  std::vector<Labels> labels_;
  Total step_;
};

}  // namespace perfslice
