#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/meter/landmark_finder.h"
#include "runtime/meter/path_writer.h"
#include "runtime/meter/row_cutter.h"
#include "runtime/meter/thread_counts.h"
#include "runtime/translator/context.h"

namespace perfslice::runtime {

// The collector for `trace`, and for block vectors, profiles and landmarks without models.
// Translated code writes a 32-bit label for each passage, and the words of its accesses if they are
// wanted. This hands them to the PathWriter, and works out all counts from them.
class PathCollector {
 public:
  PathCollector() = default;
  PathCollector(Context& context, ThreadCounts& counts, RowCutter& rows, PathWriter& path,
                LandmarkFinder& landmarks)
      : context_(&context), counts_(&counts), rows_(&rows), path_(&path), landmarks_(&landmarks) {}

  // As ModelCollector::collect(). The result is only an estimate if it is not `counting`.
  uint64_t collect(std::optional<uint32_t> not_executed, bool counting);
  // Lets the code write at most this many more labels.
  void set_budget(uint64_t labels);

 private:
  uint32_t* trace_end() const;
  void find_landmarks(std::span<const uint32_t> whole, uint32_t part, bool counting);
  void count_passages(std::span<const uint32_t> labels);
  void count_one_by_one(const uint32_t& label, size_t instructions, size_t words_timed_together);

  Context* context_ = nullptr;
  ThreadCounts* counts_ = nullptr;
  RowCutter* rows_ = nullptr;
  PathWriter* path_ = nullptr;
  LandmarkFinder* landmarks_ = nullptr;
  uint32_t* trace_begin_ = nullptr;
  // The passage that the thread is in. It goes to the front of the next trace.
  std::span<const uint32_t> unfinished_;
};

}  // namespace perfslice::runtime
