#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <deque>
#include "analysis/rows/column_notes.h"
#include "analysis/rows/query.h"
#include "analysis/rows/row.h"
#include "analysis/rows/totals.h"

namespace perfslice {

// Keeps the rows in a query's range, and merges them to the query's interval. It never splits a
// row, so no count is interpolated.
class Rebinner final : public RowSink {
 public:
  Rebinner(const Layout& recorded, const Query& query, RowSink& out);

  void rows(const RowBatch& batch) override;
  void thread_ended(const Thread& thread) override;
  void marked(const Thread& thread, const Mark& mark) override;

  // Ends the run, given its totals `whole`. Returns the totals of the selected range.
  Totals finish(Totals whole, bool cut_short);

 private:
  // Where a row begins and ends, in the units of an Amount.
  struct Bounds {
    uint64_t begin = 0;
    uint64_t end = 0;

    void advance(const Amount& amount, const Row& row);
    uint64_t middle() const { return begin + (end - begin) / 2; }
  };

  struct Series {
    Bounds on_from, on_to, on_clock;
    Total kept;  // All its rows in the range.
    Apportioning kept_apportioning;

    // The merged row that is being built.
    Total bin;
    Apportioning bin_apportioning;
    Row last;  // The latest row added to `bin`.
    Labels labels;
    uint64_t bin_start = 0;
    uint64_t bin_end = 0;
    uint64_t bin_wall_ns = 0;
    uint64_t boundary = 0;
    uint64_t interval = 0;
    bool begun = false;  // Some row has fallen in `bin`, even if outside the range.
    bool holds_rows = false;
  };

  Series& series_of(const RowBatch& batch);
  bool keep(Series& series, const Row& row);
  void merge(Series& series, const Row& row, bool kept);
  void add_to_bin(Series& series, const Row& row, bool kept) const;
  void cut(Series& series, Notes notes);
  void end(Series& series, Notes notes);
  void make_room(size_t rows);
  void pass_on(const Thread& thread);
  void reorder(Total& total) const;

  const std::vector<Column>& columns_;  // As recorded.
  const Query& query_;
  const std::vector<size_t> order_;
  const bool to_nearest_;
  const bool by_thread_;
  const bool recorded_by_event_;

  std::map<ThreadKey, Series> live_;
  std::vector<Total> ended_;
  Total kept_;
  uint64_t first_kept_ns_ = UINT64_MAX;
  uint64_t last_kept_ns_ = 0;

  std::vector<Row> rows_;
  std::vector<uint64_t> cells_;
  std::deque<Labels> labels_;
};

}  // namespace perfslice
