#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/rows/query.h"
#include "core/source.h"
#include "core/trace.h"
#include "output/text_buffer.h"
#include "output/trace/trace_lines.h"

namespace perfslice {

// Prints a line for each item of a trace.
class TracePrinter final : public Sink {
 public:
  struct Options {
    TraceRequest request;
    // The trace was stored for another kind of item, so count the items again. Needs a whole run.
    bool recounts = false;
    TraceStyle style;
    Query threads;  // Only its pids and tids matter.
  };

  TracePrinter(const Options& options, TextBuffer& out)
      : request_(options.request),
        recounts_(options.recounts),
        wanted_(options.threads),
        lines_(options.style, request_.what),
        out_(out) {}

  void begin() { lines_.put_header(out_); }

  // Call when the output has no reader any more.
  void stop() { request_.end_item = 0; }

  bool wants_trace() const override { return request_.end_item != 0; }
  void passage_described(const Thread& thread, const Passage& passage) override;
  void traced(const Thread& thread, const TracePiece& piece) override;
  void thread_ended(const Thread& thread, const Snapshot& /*last*/) override {
    threads_.erase(thread.tid);
  }
  void idle() override { out_.flush(); }

 private:
  // All that is needed to skip a passage.
  struct Sizes {
    uint16_t instructions;
    uint16_t items;
    uint16_t values;
  };
  struct Known {
    Passage passage;
    std::vector<TraceLines::Prepared> prepared;  // Filled when first printed.
  };
  struct ThreadCode {
    std::vector<Sizes> sizes;
    std::vector<Known> passages;
    uint64_t items = 0;
  };
  // The state at the start of a passage.
  struct Position {
    uint64_t instructions;
    uint64_t items;
    const uint64_t* values;
  };

  void print(Known& known, Position position, uint64_t next_address);

  TraceRequest request_;
  const bool recounts_;
  const Query wanted_;
  TraceLines lines_;
  TextBuffer& out_;
  std::map<int32_t, ThreadCode> threads_;
};

}  // namespace perfslice
