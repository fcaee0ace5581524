#include "analysis/profile/profile.h"

#include <algorithm>
#include <utility>

#include "analysis/overview/bins.h"
#include "analysis/rows/column_notes.h"

namespace perfslice {

// A function's rows are scattered, so counts apportioned among neighbouring rows do not cancel out
// in its sum. But a few estimated rows among many are negligible.
Notes FunctionTotal::notes(const std::vector<Column>& columns) const {
  constexpr uint64_t kNegligiblePart = 100;
  const bool matters = sums_are_estimated(columns) || estimated_rows * kNegligiblePart >= rows;
  return matters ? total.notes : total.notes & ~kNoteEstimated;
}

uint32_t RowFunctions::real_function_of(uint32_t context) {
  while (function_of_context_.size() <= context) {
    const auto [parent, function] = code_->contexts[function_of_context_.size()];
    function_of_context_.push_back(code_->functions[function].inlined ? function_of_context_[parent]
                                                                      : function);
  }
  return function_of_context_[context];
}

std::span<const RowFunctions::Share> RowFunctions::of(const Row& row) {
  shares_.clear();
  if (row.profile != nullptr && !code_) code_ = row.profile->code;
  if (row.profile == nullptr || row.profile->code != code_) {
    if (row.place != nullptr)
      shares_.push_back(
          {(row.notes & kNotePartial) != 0 ? &kPartialRows : row.place->function, row.counts});
    return shares_;
  }
  for (size_t at = functions_.size(); at < code_->functions.size(); ++at) {
    functions_.push_back({code_->name_of(at), code_->binary_of(at), code_->functions[at].named});
  }
  share_of_function_.resize(functions_.size());
  const size_t width = row.counts.size();
  std::vector<uint32_t> seen;
  counts_.clear();
  const uint64_t* next = row.profile->contexts.counts.data();
  for (const uint32_t context : row.profile->contexts.ids) {
    const uint32_t function = real_function_of(context);
    if (share_of_function_[function] == 0) {
      seen.push_back(function);
      share_of_function_[function] = seen.size();
      counts_.resize(seen.size() * width);
    }
    for (const size_t column : code_->columns)
      counts_[(share_of_function_[function] - 1) * width + column] += *next++;
  }
  for (const uint32_t function : seen) {
    share_of_function_[function] = 0;
    shares_.push_back({&functions_[function], {&counts_[shares_.size() * width], width}});
  }
  return shares_;
}

void FunctionTotals::rows(const RowBatch& batch) {
  FunctionTotal* sum = nullptr;
  for (Row row : batch.rows) {
    for (const auto& [function, counts] : divider_.of(row)) {
      if (sum == nullptr || sum->function != function) {
        const auto [found, is_new] = indices_.try_emplace(function, functions_.size());
        if (is_new) functions_.emplace_back().function = function;
        sum = &functions_[found->second];
        sum->total.counts.resize(counts.size());
      }
      ++sum->rows;
      if ((row.notes & kNoteEstimated) != 0) ++sum->estimated_rows;
      row.counts = counts;
      sum->total.add(row);
    }
  }
}

void Profile::Stretch::add(const Stretch& later) {
  end = later.end;
  rows += later.rows;
  for (const auto& [function, counts] : later.functions) {
    Counts& sums = functions[function];
    for (size_t at = 0; at < sums.size(); ++at) sums[at] += counts[at];
  }
  for (const auto& [stack, count] : later.stacks) stacks[stack] += count;
}

void Profile::add(std::span<const Row> rows, Shared& shared) {
  const Function* latest = nullptr;
  Counts* sums = nullptr;
  for (const Row& row : rows) {
    if (row.place == nullptr && row.profile == nullptr) continue;
    if (stretches_.empty() || stretches_.back().rows == rows_per_stretch_) {
      stretches_.emplace_back();
      sums = nullptr;
    }
    Stretch& stretch = stretches_.back();
    for (const auto& [function, counts] : shared.functions.of(row)) {
      if (sums == nullptr || function != latest) {
        const auto [found, is_new] = stretch.functions.try_emplace(latest = function);
        if (is_new) ++entries_;
        sums = &found->second;
      }
      for (size_t at = 0; at < sums->size(); ++at) (*sums)[at] += counts[shared.columns[at]];
    }
    if (row.profile != nullptr) add_stacks(*row.profile, shared);
    stretch.end = row.position;
    ++stretch.rows;
  }
}

void Profile::add_stacks(const RowProfile& profile, Shared& shared) {
  constexpr uint64_t kLeastPart = 400;
  if (!shared.code) shared.code = profile.code;
  if (shared.code != profile.code) return;
  const std::vector<ProfiledCode::Context>& contexts = profile.code->contexts;
  const size_t width = profile.code->width();
  // The top bit marks those that are listed.
  constexpr uint64_t kListed = uint64_t{1} << 63;
  std::vector<uint64_t>& inclusive = shared.inclusive;
  inclusive.resize(contexts.size());
  std::vector<uint32_t> listed;
  for (size_t at = 0; at < profile.contexts.ids.size(); ++at) {
    inclusive[profile.contexts.ids[at]] += profile.contexts.counts[at * width];
    for (uint32_t each = profile.contexts.ids[at]; each != 0 && inclusive[each] < kListed;
         each = contexts[each].parent) {
      inclusive[each] |= kListed;
      listed.push_back(each);
    }
  }
  std::ranges::sort(listed, std::greater());
  for (const uint32_t each : listed)
    inclusive[contexts[each].parent] += inclusive[each] &= ~kListed;

  const uint64_t least = std::exchange(inclusive[0], 0) / kLeastPart + 1;
  std::unordered_map<uint32_t, uint64_t>& stacks = stretches_.back().stacks;
  entries_ -= stacks.size();
  for (size_t at = 0; at < profile.contexts.ids.size(); ++at) {
    const uint32_t context = profile.contexts.ids[at];
    if (inclusive[context] >= least) stacks[2 * context] += profile.contexts.counts[at * width];
  }
  for (const uint32_t each : listed) {
    const uint64_t count = std::exchange(inclusive[each], 0);
    const uint32_t parent = contexts[each].parent;
    if (count != 0 && count < least && (parent == 0 || inclusive[parent] >= least))
      stacks[2 * parent + 1] += count;
  }
  entries_ += stacks.size();
}

void Profile::halve() {
  if (stretches_.size() < 2) return;
  merge_pairs(stretches_);
  rows_per_stretch_ *= 2;
  entries_ = 0;
  for (const Stretch& stretch : stretches_)
    entries_ += stretch.functions.size() + stretch.stacks.size();
}

}  // namespace perfslice
