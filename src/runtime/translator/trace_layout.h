// Where a thread's trace lies, and which models read it.
#pragma once

#include <bit>
#include <cstdint>

#include "model/counter.h"
#include "model/parameters.h"
#include "model/passage.h"
#include "runtime/support/address.h"
#include "runtime/translator/context.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/passage_table.h"
#include "wire/session.h"

namespace perfslice::runtime {

inline constexpr int32_t kTraceWordBytes = sizeof(uint64_t);
inline constexpr uint64_t kInstructionsPerTraceWord = 8;  // Roughly.
inline constexpr int32_t kMostTraceBudget = 3500;         // Words.
// Room for what is written after the budget is spent. No instruction writes three words for each of
// its bytes, and at most a check span and two fragments run between two checks.
inline constexpr int32_t kTraceOvershoot = 4 * (CountingPlan::kShortCheckSpan + 2 * 512);

// Offsets from the Context. Before the budget there is room for an unfinished passage.
inline constexpr int32_t kTraceOffset = page_end(kReturnTableOffset + sizeof(ReturnTable));
inline constexpr int32_t kTraceEndOffset =
    kTraceOffset + (model::kMostPassageWords + kMostTraceBudget) * kTraceWordBytes;
inline constexpr uint64_t kPathTableOffset =
    page_end(kTraceEndOffset + kTraceOvershoot * kTraceWordBytes);

// The PathWriter's table is followed by so many bytes of lists.
inline constexpr uint32_t kPathListBytes = 256 << 10;
inline uint64_t path_table_bytes(const wire::Config& config) {
  return PassageTable::capacity(config) * PassageTable::kLabelStep;
}

// For a profile, the end of those lists is a shadow of the trace. A passage's stack pointer lies
// this far after its label.
inline int32_t stack_pointer_distance(const wire::Config& config) {
  static_assert(kPathTableOffset - kTraceOffset <= kPathListBytes / 2);
  return static_cast<int32_t>(path_table_bytes(config) + kPathListBytes / 2 + kPathTableOffset -
                              kTraceOffset);
}

static_assert(wire::kModelledEvents == model::kCounterCount);

inline model::Parameters parameters_of(const wire::Config& config) {
  return std::bit_cast<model::Parameters>(config.cpu_model);
}

}  // namespace perfslice::runtime
