#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/source.h"
#include "engine/perf/readings.h"
#include "os/code_maps.h"

namespace perfslice {

// The perf engine's output to the sink. It batches snapshots, sends each mapping before the
// addresses in it, and collects notices for the Outcome.
class Reporter {
 public:
  explicit Reporter(const Job& job) : job_(job), batch_(job.layout.columns.size()) {}

  // While the sink's reader is behind, `rescue` is called about every millisecond, to empty the
  // kernel's ring buffers before they overflow.
  void connect(Sink& sink, std::function<void()> rescue) {
    sink_ = &sink;
    rescue_ = std::move(rescue);
  }
  // Returns once the sink can take a call without waiting.
  Sink& ready_sink();

  void add(const Thread& thread, const Snapshot& snapshot);
  void end(const Thread& thread, const Snapshot& last);
  void mark(const Thread& thread, const Mark& mark);
  void flush();

  void mapped(const CodeMapping& mapping);
  void read_mappings(const Thread& thread);
  void copy_mappings(int32_t parent, int32_t child);

  void add_times(const Readings& readings) { readings.add_column_times(column_times_); }
  void note_refusal(const std::string& reason);
  // The kernel detached this program's counters at its exec.
  void note_dropped(const std::string& name);
  void note_ringless() { ++ringless_threads_; }
  void note_throttling(bool totals_are_right);
  bool throttled() const { return (notes_ & kNoteThrottled) != 0; }
  // These ignore a line that was already added.
  void notice(const std::string& line);
  void omission(const std::string& line);
  void remark(const std::string& line);

  void explain(Outcome& outcome);

 private:
  void explain_sharing();

  const Job& job_;
  Sink* sink_ = nullptr;
  std::function<void()> rescue_;
  Batch batch_;
  CodeMaps maps_;
  Notes notes_ = 0;
  std::vector<CounterTime> column_times_;
  size_t ringless_threads_ = 0;
  size_t refused_threads_ = 0;
  std::string first_refusal_;
  std::vector<std::string> notices_;
  std::vector<std::string> omissions_;
  std::vector<std::string> remarks_;
};

}  // namespace perfslice
