#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "model/simulator.h"
#include "runtime/meter/fetch_link.h"
#include "runtime/meter/landmark_finder.h"
#include "runtime/meter/path_writer.h"
#include "runtime/meter/row_cutter.h"
#include "runtime/meter/thread_counts.h"
#include "runtime/translator/context.h"
#include "wire/session.h"

namespace perfslice::runtime {

// The collector for modelled events. It replays the trace that translated code has written through
// the thread's simulator. All counts come from that, so rows end at the exact instruction whatever
// the clock is. While a helper runs the FetchUnit, the counts *lag* a few chunks behind the
// program. They catch up whenever the thread pauses.
class ModelCollector {
 public:
  static uint64_t bytes_needed(const wire::Config& config);

  ModelCollector() = default;
  // `memory` holds bytes_needed(), and starts with the zeroed seat. `queue` is null unless that is
  // shared with the tool. The thread starts with cold caches and predictors.
  ModelCollector(const wire::Config& config, uint64_t memory, wire::FetchQueue* queue,
                 Context& context, ThreadCounts& counts, RowCutter& rows, PathWriter& path,
                 LandmarkFinder& landmarks);

  // Returns the instructions replayed. `not_executed` is the rest of the block in which the thread
  // has stopped, at its Context's rip; it is empty if the thread goes on in that block.
  uint64_t collect(std::optional<uint32_t> not_executed, bool counting, bool may_lag);
  uint64_t lag() const { return lag_; }  // In instructions.
  bool take_called_kernel() { return fetches_->take_called_kernel(); }
  // Lets the code write at most this many more words.
  void set_budget(uint64_t words);

 private:
  uint64_t* trace_end() const;
  void end_trace(uint32_t not_executed);
  void finish_chunk(uint64_t end_time, bool counting);
  void count_chunk(const model::CountCursor& start, uint64_t time);
  void cut_rows(model::CountCursor& cursor, uint64_t clock_events, uint64_t time);
  void find_landmarks(const model::ReplayChunk& chunk, uint64_t cycles, bool counting);
  void tell_path(const model::ReplayChunk& chunk, size_t end);

  Context* context_ = nullptr;
  ThreadCounts* counts_ = nullptr;
  RowCutter* rows_ = nullptr;
  PathWriter* path_ = nullptr;
  LandmarkFinder* landmarks_ = nullptr;
  model::Simulator* simulator_ = nullptr;
  FetchLink* fetches_ = nullptr;
  wire::EventSet events_ = 0;
  uint64_t lag_ = 0;

  std::span<uint64_t> trace_;  // What has yet to be replayed.
  bool goes_on_ = false;       // The thread is still in the trace's last passage.
  size_t in_path_ = 0;         // The instructions of this chunk that `path_` has counted.
  // The last two passages of a trace that ends in mid-passage. The second only gives the next pc.
  model::ModelledPassage cut_short_ = {};
  model::ModelledPassage not_begun_ = {};
};

}  // namespace perfslice::runtime
