#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/source.h"
#include "store/blocks.h"
#include "store/trace_history.h"

namespace perfslice {

// Stores the trace of one run as TRAC chunks. Each needs those before it.
class TraceEncoder final : public Sink {
 public:
  using Writer = std::function<void(std::string_view payload)>;

  TraceEncoder(Writer write, std::chrono::milliseconds longest_wait)
      : write_(std::move(write)), longest_wait_(longest_wait) {}

  void passage_described(const Thread& thread, const Passage& passage) override;
  void traced(const Thread& thread, const TracePiece& piece) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void idle() override;
  void snapshots(const Batch& /*batch*/) override {}
  void tick(uint64_t /*time_ns*/) override {}

  void flush();

 private:
  TracedThread& begin_step(const Thread& thread, TraceStep step);
  uint64_t number_of(const Function* function);

  Writer write_;
  std::chrono::milliseconds longest_wait_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::time_point::max();

  std::map<int32_t, TracedThread> threads_;
  TracedThread* current_ = nullptr;
  std::unordered_map<const Function*, uint64_t> functions_;

  std::string script_;
  std::string places_;
  std::string values_;
  BlockWriter blocks_;
};

}  // namespace perfslice
