#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "model/simulator.h"
#include "runtime/translator/context.h"
#include "wire/session.h"

namespace perfslice::runtime {

// Takes what a thread's translated code has written for the models.
class TraceReader {
 public:
  // How much memory a thread needs from kTraceOffset on.
  static uint64_t bytes_needed(const wire::Config& config);

  TraceReader() = default;
  // The thread starts with cold caches and predictors.
  TraceReader(Context& context, const wire::Config& config);

  model::Simulator& simulator() const { return *simulator_; }

  struct Trace {
    std::span<uint64_t> words;
    uint64_t next_pc;
  };
  // At a check: all but the segment that the thread is in.
  Trace take_finished();
  // The thread has stopped at its Context's rip, this many instructions short of a segment's end.
  Trace take_all(uint32_t not_executed);

  // Lets the code write this many more words, or fewer.
  void set_budget(uint64_t words);

 private:
  uint64_t* place_of(uint64_t counter) const;
  uint64_t* last_segment() const;

  Context* context_ = nullptr;
  model::Simulator* simulator_ = nullptr;
  uint64_t* begin_ = nullptr;
  std::span<uint64_t> unfinished_;
  model::Segment cut_short_ = {};
};

}  // namespace perfslice::runtime
