#pragma once

namespace perfslice::model {

// A conditional move. The real CPU would miss a branch on what the models find as often as not.
template <typename T>
[[gnu::always_inline]] inline T select(bool first, T if_first, T otherwise) {
  // With both in registers, the compiler has no work to save by branching.
  asm("" : "+r"(if_first), "+r"(otherwise));
  T chosen = first ? if_first : otherwise;
  asm("" : "+r"(chosen));
  return chosen;
}

}  // namespace perfslice::model
