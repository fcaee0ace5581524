// Reading a recording.
#include <perfslice/perfslice.h>

#include <cerrno>
#include <optional>

#include "analysis/column_notes.h"
#include "analysis/ending.h"
#include "analysis/slicer.h"
#include "api/failure.h"
#include "api/values.h"
#include "os/input_file.h"
#include "store/input.h"

namespace perfslice::api {
namespace {

struct EndedByVisitor {
  int result;
};

// Cuts each run into rows, and shows those, its marks and its totals to a visitor.
class Replay final : public RunSink, Sink, TableSink {
 public:
  Replay(const Setup& setup, perfslice_visitor* visitor, void* data)
      : setup_(setup), visitor_(visitor), data_(data), values_(setup.layout.columns.size()) {}

  Sink& run_began(int32_t command_pid) override {
    slicer_.emplace(setup_.layout, command_pid, static_cast<TableSink&>(*this), setup_.row_limit);
    return *this;
  }

  void run_ended(const Outcome& outcome, bool interrupted) override {
    const uint64_t elapsed_ns = outcome.exit.elapsed_ns;
    Totals totals = outcome.cut_short
                        ? slicer_->break_off()
                        : slicer_->finish(elapsed_ns - std::min(elapsed_ns, setup_.delay_ns));
    totals.overall.column_times = outcome.column_times;
    totals.mark_ending(ending_notes(setup_, outcome, interrupted));
    visit_row(PERFSLICE_TOTALS, totals.overall.thread, totals.overall.row(totals.wall_ns));
    ++run_;
  }

  void end() override {}

 private:
  void snapshots(const Batch& batch) override { slicer_->snapshots(batch); }
  void thread_ended(const Thread& thread, const Snapshot& last) override {
    slicer_->thread_ended(thread, last);
  }
  void thread_ended(const Thread& /*thread*/) override {}
  void tick(uint64_t time_ns) override { slicer_->tick(time_ns); }
  void idle() override {}
  void flush() override {}

  void marked(const Thread& thread, const Mark& mark) override {
    if (mark.of_worker()) return;
    const uint32_t kind = mark.kind == Mark::Kind::kBegin ? PERFSLICE_REGION_BEGIN
                          : mark.kind == Mark::Kind::kEnd ? PERFSLICE_REGION_END
                                                          : PERFSLICE_MARK;
    const Row row{
        .position = mark.position, .counted = !mark.counts.empty(), .counts = mark.counts};
    visit_row(kind, thread, row, mark.name.c_str());
  }

  void rows(const Table& table) override {
    for (const Row& row : table.rows) visit_row(PERFSLICE_ROW, table.thread, row);
  }

  void visit_row(uint32_t kind, const Thread& thread, const Row& row, const char* name = "") {
    for (size_t at = 0; at < values_.size(); ++at) {
      const Column& column = setup_.layout.columns[at];
      const auto notes = static_cast<uint32_t>(notes_on(row, setup_.layout.columns, at));
      values_[at] = row.has_count(at) ? value_of(column, row.counts[at], notes)
                                      : value_of(column, 0, notes | PERFSLICE_NOT_COUNTED);
    }
    const auto flags = static_cast<uint32_t>(flags_of(row.notes));
    const perfslice_entry entry{kind,       run_,           thread.pid,    thread.tid,
                                thread.cpu, flags,          row.interval,  row.position,
                                name,       values_.data(), values_.size()};
    if (const int result = visitor_(&entry, data_)) throw EndedByVisitor{result};
  }

  const Setup& setup_;
  perfslice_visitor* const visitor_;
  void* const data_;
  std::vector<perfslice_value> values_;
  std::optional<Slicer> slicer_;
  uint32_t run_ = 0;
};

int replay_file(const char* path, perfslice_visitor* visitor, void* data) {
  InputFile file(path);
  const std::unique_ptr<Input> input = open_input(file, file.name());
  Replay replay(input->header().setup, visitor, data);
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
