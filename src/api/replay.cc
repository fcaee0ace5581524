// Reading a recording.
#include <perfslice/perfslice.h>

#include <cerrno>
#include <optional>

#include "analysis/rows/column_notes.h"
#include "analysis/rows/ending.h"
#include "analysis/rows/slicer.h"
#include "api/failure.h"
#include "api/values.h"
#include "os/input_file.h"
#include "store/input.h"

namespace perfslice::api {
namespace {

struct EndedByVisitor {
  int result;
};

// Shows rows, marks and totals to the caller's visitor.
class Visits final : public RowSink {
 public:
  Visits(const Job& job, perfslice_visitor* visitor, void* data)
      : job_(job), visitor_(visitor), data_(data), values_(job.layout.columns.size()) {}

  void rows(const RowBatch& batch) override {
    for (const Row& row : batch.rows) visit_row(PERFSLICE_ROW, batch.thread, row);
  }

  void marked(const Thread& thread, const Mark& mark) override {
    if (mark.of_worker()) return;
    const uint32_t kind = mark.kind == Mark::Kind::kBegin ? PERFSLICE_REGION_BEGIN
                          : mark.kind == Mark::Kind::kEnd ? PERFSLICE_REGION_END
                                                          : PERFSLICE_MARK;
    const Row row{
        .position = mark.position, .counted = !mark.counts.empty(), .counts = mark.counts};
    visit_row(kind, thread, row, mark.name.c_str());
  }

  void run_ended(const Totals& totals) override {
    visit_row(PERFSLICE_TOTALS, totals.overall.thread, totals.overall.row(totals.wall_ns));
    ++run_;
  }

 private:
  void visit_row(uint32_t kind, const Thread& thread, const Row& row, const char* name = "") {
    for (size_t at = 0; at < values_.size(); ++at) {
      const Column& column = job_.layout.columns[at];
      const auto notes = static_cast<uint32_t>(notes_on(row, job_.layout.columns, at));
      values_[at] = row.has_count(at) ? value_of(column, row.counts[at], notes)
                                      : value_of(column, 0, notes | PERFSLICE_NOT_COUNTED);
    }
    const auto flags = static_cast<uint32_t>(flags_of(row.notes));
    const perfslice_entry entry{kind,       run_,           thread.pid,    thread.tid,
                                thread.cpu, flags,          row.interval,  row.position,
                                name,       values_.data(), values_.size()};
    if (const int result = visitor_(&entry, data_)) throw EndedByVisitor{result};
  }

  const Job& job_;
  perfslice_visitor* const visitor_;
  void* const data_;
  std::vector<perfslice_value> values_;
  uint32_t run_ = 0;
};

// Unlike a RowPipeline, it gives the totals of every run, and marks even where there are no rows.
class Replay final : public Sink {
 public:
  Replay(const Job& job, Visits& visits) : job_(job), visits_(visits) {}

  void run_began(int32_t command_pid) override {
    next_ = &slicer_.emplace(job_.layout, command_pid, visits_, job_.row_limit);
  }

  void marked(const Thread& thread, const Mark& mark) override { visits_.marked(thread, mark); }

  void run_ended(const Outcome& outcome) override {
    Totals totals = slicer_->finish(outcome, job_.delay_ns);
    totals.overall.column_times = outcome.column_times;
    totals.mark_ending(ending_notes(job_, outcome));
    visits_.run_ended(totals);
  }

 private:
  const Job& job_;
  Visits& visits_;
  std::optional<Slicer> slicer_;
};

int replay_file(const char* path, perfslice_visitor* visitor, void* data) {
  InputFile file(path);
  const std::unique_ptr<Input> input = open_input(file, file.name());
  Visits visits(input->header().job, visitor, data);
  Replay replay(input->header().job, visits);
  try {
    const Extent extent = input->replay(replay, Detail::kRows, {});
    if (extent.kind != Extent::Kind::kWhole) throw Refusal(ENODATA, extent.problem, extent.remedy);
  } catch (const EndedByVisitor& ended) {
    return ended.result;
  }
  return 0;
}

}  // namespace
}  // namespace perfslice::api

int perfslice_replay(const char* path, perfslice_visitor* visitor, void* data) {
  using namespace perfslice::api;
  if (path == nullptr || visitor == nullptr) {
    return fail(EINVAL, "perfslice_replay needs a path and a visitor");
  }
  return guarded([&] { return replay_file(path, visitor, data); });
}
