#include "model/branch_unit.h"

namespace perfslice::model {

void BranchUnit::run(ReplayChunk& chunk) {
  directions_.run(chunk);
  returns_.run(chunk);
  indirect_.run(chunk);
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
    chunk.incidents[ReplayChunk::kRedirect].add({executed.instruction + passage.instructions - 1U});
  }
}

}  // namespace perfslice::model
