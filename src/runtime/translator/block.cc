#include "runtime/translator/block.h"

#include <algorithm>

namespace perfslice::runtime {

Block block_after(std::span<const Instruction> instructions, const Block& previous,
                  bool counts_edges) {
  Block block = {.begin = previous.end, .end = previous.end, .counted_begin = previous.counted_end};
  while (block.end < instructions.size() && instructions[block.end++].shape.flow == Flow::kNext) {
  }
  const bool ends_in_edges =
      block.end > block.begin && counts_edges && instructions[block.end - 1].shape.conditional();
  block.counted_end = block.end - (ends_in_edges ? 1 : 0);
  return block;
}

// The place is right before an instruction that sets the flags, so that no other can fault and show
// ours. Where the block uses r11, it is best outside that part.
size_t dead_flags_place(std::span<const Instruction> instructions, const Block& block) {
  const auto uses_r11 = [](const Instruction& each) { return each.shape.uses(kR11); };
  const auto code = instructions.subspan(block.begin, block.end - block.begin);
  const size_t first_use = std::ranges::find_if(code, uses_r11) - code.begin();
  const size_t uses_end = code.rend() - std::find_if(code.rbegin(), code.rend(), uses_r11);

  size_t best = kNoPlace;
  int best_score = 0;
  for (size_t at = 0; at < code.size(); ++at) {
    const Shape& shape = code[at].shape;
    if (!shape.kills_flags) continue;
    const bool outside = at <= first_use || at >= uses_end;
    const int score = (outside ? 2 : 0) + (shape.events == 0 ? 1 : 0);
    if (score < best_score) continue;
    best = block.begin + at;
    best_score = score;
  }
  return best;
}

}  // namespace perfslice::runtime
