#include "model/branch_unit.h"

#include <array>
#include <bit>

namespace perfslice::model {

void BranchUnit::run(ReplayChunk& chunk) {
  sort_branches(chunk);
  directions_.run(chunk);
  returns_.run(chunk);
  indirect_.run(chunk);
}

// Branch-free: each passage is written to every list, whose end moves on only if it belongs there.
[[gnu::noinline]] void BranchUnit::sort_branches(ReplayChunk& chunk) {
  constexpr uint64_t kNextPassage = (uint64_t{1} << 32 | 1) << Conditional::kPassageShift;
  const bool* const known = targets_.known();
  Conditional* conditionals = chunk.conditionals;
  const ExecutedPassage** calls_and_returns = chunk.calls_and_returns;
  const ExecutedPassage** indirect = chunk.indirect;
  uint64_t path = path_;
  uint64_t index_twice = 0;

  for (ExecutedPassage& executed : std::span(chunk.executed_passages, chunk.passage_count)) {
    const ModelledPassage& passage = *executed.passage;
    const auto pairs = std::bit_cast<std::array<uint64_t, 2>>(passage.conditionals);
    const std::array<uint64_t, 2> numbered = {pairs[0] + index_twice, pairs[1] + index_twice};
    __builtin_memcpy(conditionals, &numbered[0], sizeof numbered[0]);
    __builtin_memcpy(conditionals + 2, &numbered[1], sizeof numbered[1]);
    conditionals += passage.conditional_count;
    index_twice += kNextPassage;
    *calls_and_returns = *indirect = &executed;
    calls_and_returns += passage.calls_or_returns;
    indirect += passage.indirect;
    executed.path = path;
    if (passage.taken == Transfer::kNone) [[unlikely]]
      continue;

    path = PathHistory::extended(path, passage.taken_site);
    if (!known[passage.taken_site]) [[unlikely]]
      meet_unknown(chunk, executed, conditionals - 1);
  }
  path_ = path;
  chunk.conditional_count = conditionals - chunk.conditionals;
  chunk.call_and_return_count = calls_and_returns - chunk.calls_and_returns;
  chunk.indirect_count = indirect - chunk.indirect;
}

// A taken branch that is not in the target buffer, so fetch runs straight past it. The decoder can
// redirect fetch only for a direct, unconditional one; the others are mispredicted.
[[gnu::noinline]] void BranchUnit::meet_unknown(ReplayChunk& chunk, ExecutedPassage& executed,
                                                Conditional* last_conditional) {
  const ModelledPassage& passage = *executed.passage;
  targets_.learn(passage.taken_site);
  executed.unknown = true;
  if (passage.taken == Transfer::kConditional) {
    last_conditional->bits |= Conditional::kUnknown;
  } else if (!passage.indirect) {
    chunk.branch[ReplayChunk::kRedirect].add({(&executed)[1].instruction - 1U});
  }
}

}  // namespace perfslice::model
