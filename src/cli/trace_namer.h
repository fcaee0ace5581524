#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/range_map.h"
#include "core/run_sink.h"
#include "core/trace.h"
#include "symbols/identities.h"
#include "symbols/symbolizer.h"

namespace perfslice {

// Passes a live trace on, with the functions of its passages, which it looks up while the binaries
// are still there.
class TraceNamer final : public RunSink, private Sink {
 public:
  explicit TraceNamer(RunSink& out) : out_(out) {}

  Sink& run_began(int32_t command_pid) override {
    next_ = &out_.run_began(command_pid);
    return *this;
  }
  void run_ended(const Outcome& outcome, bool interrupted) override {
    out_.run_ended(outcome, interrupted);
  }
  void end() override { out_.end(); }

 private:
  void code_mapped(const CodeMapping& mapping) override;
  void passage_described(const Thread& thread, const Passage& passage) override;
  void traced(const Thread& thread, const TracePiece& piece) override {
    next_->traced(thread, piece);
  }
  bool wants_trace() const override { return next_->wants_trace(); }
  void thread_ended(const Thread& thread, const Snapshot& last) override {
    next_->thread_ended(thread, last);
  }
  void idle() override { next_->idle(); }
  void snapshots(const Batch& /*batch*/) override {}
  void tick(uint64_t /*time_ns*/) override {}

  RunSink& out_;
  Sink* next_ = nullptr;
  Identities identities_;
  Symbolizer symbolizer_{{}};
  std::map<int32_t, RangeMap<std::optional<uint64_t>>> biases_;  // An address less its offset.
  Passage named_;
};

}  // namespace perfslice
