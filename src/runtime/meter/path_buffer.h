#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "runtime/translator/context.h"
#include "runtime/translator/trace_layout.h"

namespace perfslice::runtime {

// Where translated code writes passages when there are no models: a 32-bit label for each, and
// the words of its accesses if they are wanted.
class PathBuffer {
 public:
  PathBuffer() = default;
  explicit PathBuffer(Context& context) : context_(&context) {}

  std::span<uint32_t> written() const { return {begin_, place_of(context_->counter)}; }
  // The passage that the thread is in goes to the front of the next budget.
  void keep(std::span<const uint32_t> unfinished) { unfinished_ = unfinished; }

  void set_budget(uint64_t labels) {
    context_->counter = -std::min(labels * sizeof(uint32_t), kMostBytes);
    begin_ = place_of(context_->counter) - unfinished_.size();
    __builtin_memmove(begin_, unfinished_.data(), unfinished_.size_bytes());
    unfinished_ = {};
  }

 private:
  static constexpr uint64_t kMostBytes = uint64_t{kMostTraceBudget} * kTraceWordBytes;

  uint32_t* place_of(uint64_t counter) const {
    return pointer_to<uint32_t>(address_of(context_) + kTraceEndOffset + counter);
  }

  Context* context_ = nullptr;
  uint32_t* begin_ = nullptr;
  std::span<const uint32_t> unfinished_;
};

}  // namespace perfslice::runtime
