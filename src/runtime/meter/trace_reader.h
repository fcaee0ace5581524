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

  // At a check. Its last segment is the one that the thread is in.
  std::span<uint64_t>& take_so_far();
  // The thread has stopped at its Context's rip, this many instructions short of a segment's end.
  std::span<uint64_t>& take_all(uint32_t not_executed);

  // Lets the code write this many more words, or fewer, after what is left of the trace.
  void set_budget(uint64_t words);

 private:
  uint64_t* place_of(uint64_t counter) const;

  Context* context_ = nullptr;
  model::Simulator* simulator_ = nullptr;
  std::span<uint64_t> trace_;
  bool goes_on_ = false;
  model::ModelledPassage cut_short_ = {};
  model::ModelledPassage not_begun_ = {.words = 1};
};

}  // namespace perfslice::runtime
