#include "runtime/meter/calibration.h"

#include <algorithm>

#include "core/random.h"
#include "runtime/support/cpu.h"
#include "wire/session.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kChainLength = 32;

// Each XOR takes one cycle on any x86-64 core. Some cores fold chains of additions.
uint64_t time_chains(uint64_t count) {
  uint64_t value = 1;
  const uint64_t start = read_tsc();
  asm volatile("lfence; .p2align 4; 1: .rept %c3; xor %2, %0; .endr; dec %1; jnz 1b; lfence"
               : "+r"(value), "+r"(count)
               : "r"(start), "i"(kChainLength)
               : "cc");
  return read_tsc() - start;
}

// Each bit of `ways` decides a branch.
uint64_t time_branches(uint64_t ways) {
  uint32_t count = 64;
  const uint64_t start = read_tsc();
  asm volatile("1: shr %0; jnc 2f; nop; 2: dec %1; jnz 1b" : "+r"(ways), "+r"(count) : : "cc");
  return read_tsc() - start;
}

uint64_t measure_misprediction() {
  constexpr int kTries = 8;
  constexpr uint64_t kWrongOf64 = 28;  // A little under half, in the fastest try.
  uint64_t predictable = UINT64_MAX;
  uint64_t random = UINT64_MAX;
  uint64_t state = 0;
  for (int tries = 0; tries < kTries; ++tries)
    predictable = std::min(predictable, time_branches(0));
  for (int tries = 0; tries < kTries; ++tries)
    random = std::min(random, time_branches(next_random(state)));
  return (random - std::min(predictable, random)) / kWrongOf64;
}

}  // namespace

constinit ExitCost exit_cost;

// The difference of two lengths cancels the cost of reading the counter, and the least of a few
// tries drops interrupts.
uint64_t measure_core_rate() {
  constexpr uint64_t kShort = 8;
  constexpr uint64_t kLong = kShort + 192;
  constexpr int kTries = 3;
  uint64_t shorter = UINT64_MAX;
  uint64_t longer = UINT64_MAX;
  for (int tries = 0; tries < kTries; ++tries) {
    shorter = std::min(shorter, time_chains(kShort));
    longer = std::min(longer, time_chains(kLong));
  }
  constexpr uint64_t kOne = wire::CoreRates::kOne;
  if (longer <= shorter) return kOne;
  return std::clamp((kLong - kShort) * kChainLength * kOne / (longer - shorter), kOne / 64,
                    kOne * 64);
}

bool ExitCost::needs_trial(uint64_t exited_at) {
  constexpr uint32_t kWarmUp = 8;
  constexpr uint32_t kTrials = 32;
  // The check's own branch, the jump back into translated code, and about two of the program's,
  // whose history the runtime's branches have replaced.
  constexpr uint64_t kMispredictions = 4;
  if (trials_ > kWarmUp + kTrials) return false;
  const uint64_t taken = exited_at - left_at_;
  // An interrupt must not count. The counter may be too coarse for the least time to be right.
  if (trials_ <= kWarmUp) {
    ticks_ = trials_ <= 1 ? taken : std::min(ticks_, taken);
  } else {
    sum_ += std::min(taken, 2 * ticks_);
  }
  if (trials_++ == kWarmUp + kTrials) {
    ticks_ = sum_ / kTrials + kMispredictions * measure_misprediction();
    return false;
  }
  left_at_ = read_tsc();
  return true;
}

}  // namespace perfslice::runtime
