#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "model/machine.h"

namespace perfslice::model {
namespace {

constexpr CounterSet kBranchCounters = counters_from(kBranchMisses, kReturnMisses);

// The share of misses of one branch in a loop, once warm.
double miss_rate(const std::function<bool(int)>& taken) {
  constexpr int kSteps = 40'000;
  Machine machine(kBranchCounters);
  const auto& choice = machine.code(0x1000, {branch(Transfer::kConditional)});
  const auto& loop = machine.code(0x1002, {{}, branch(Transfer::kConditional)});
  for (int step = 0; step < 2 * kSteps; ++step) {
    if (step == kSteps) machine.take_counts();
    machine.execute(taken(step) ? choice.taken : choice.not_taken);
    machine.execute(loop.taken);
  }
  return static_cast<double>(machine.take_counts()[kConditionalMisses]) / kSteps;
}

TEST(Directions, AnyPatternWithAPeriodOf64IsLearnt) {
  std::mt19937_64 random(1);
  std::vector<uint64_t> patterns = {1, ~uint64_t{1}, 0xffff'ffff};
  while (patterns.size() < 30) patterns.push_back(random());
  for (const uint64_t pattern : patterns) {
    EXPECT_LT(miss_rate([&](int step) { return (pattern >> step % 64 & 1) != 0; }), 0.01)
        << std::hex << pattern;
  }
}

TEST(Directions, ARandomBranchMissesHalfTheTime) {
  std::mt19937_64 random(2);
  EXPECT_NEAR(miss_rate([&](int) { return random() % 2 == 0; }), 0.5, 0.05);
}

TEST(Directions, ABiasedBranchMissesLittleMoreThanItsRareDirection) {
  std::mt19937_64 random(3);
  const double rate = miss_rate([&](int) { return random() % 10 == 0; });
  EXPECT_GT(rate, 0.09);
  EXPECT_LT(rate, 0.13);
}

// 64 KiB of two-bit counters, as large as the model's own tables.
class Gshare {
 public:
  void see(uint64_t pc, bool taken) {
    uint8_t& counter = counters_[(pc ^ history_) % counters_.size()];
    misses_ += (counter >= 2) != taken;
    counter = taken ? std::min(counter + 1, 3) : std::max(counter - 1, 0);
    history_ = 2 * history_ + taken;
  }
  uint64_t misses() const { return misses_; }

 private:
  std::vector<uint8_t> counters_ = std::vector<uint8_t>(1 << 18);
  uint64_t history_ = 0;
  uint64_t misses_ = 0;
};

TEST(Directions, BeatGshareOnLoopsAndCorrelatedBranches) {
  Machine machine(kBranchCounters);
  Gshare gshare;
  std::vector<const Machine::Code*> sites;
  for (uint64_t site = 0; site < 256; ++site) {
    sites.push_back(&machine.code(0x40'0000 + 22 * site, {branch(Transfer::kConditional)}));
  }
  const auto decide = [&](size_t site, bool taken) {
    machine.execute(taken ? sites[site]->taken : sites[site]->not_taken);
    gshare.see(sites[site]->taken.pc, taken);
  };

  std::mt19937_64 random(4);
  for (size_t round = 0; round < 30'000; ++round) {
    const size_t function = round % 64;
    const bool rare = random() % 16 == 0;
    decide(4 * function, rare);
    for (size_t trips = 3 + function % 29; trips-- > 0;) decide(4 * function + 1, trips != 0);
    decide(4 * function + 2, rare);
    decide(4 * function + 3, function % 3 == 0);
  }
  EXPECT_LT(machine.take_counts()[kConditionalMisses], gshare.misses() / 2);
}

uint64_t return_misses(int depth) {
  Machine machine(kBranchCounters);
  std::vector<const Machine::Code*> calls;
  std::vector<const Machine::Code*> returns;
  for (int level = 0; level <= depth; ++level) {
    calls.push_back(&machine.code(0x1000 + 16 * level, {branch(Transfer::kCall)}));
    returns.push_back(&machine.code(0x1002 + 16 * level, {branch(Transfer::kReturn)}));
  }
  for (int level = 0; level < depth; ++level) machine.execute(calls[level]->taken);
  for (int level = depth; level >= 0; --level) machine.execute(returns[level]->taken);
  return machine.take_counts()[kReturnMisses];
}

TEST(Returns, MissOnlyBeyondTheDepthOfTheStack) {
  const int entries = static_cast<int>(preset("zen4").return_entries);
  EXPECT_EQ(return_misses(entries), 0);
  EXPECT_EQ(return_misses(entries + 10), 10);
}

// An interpreter with one indirect jump and eight handlers.
double indirect_miss_rate(const std::function<size_t(int)>& opcode) {
  constexpr int kSteps = 20'000;
  Machine machine(kBranchCounters);
  const auto& dispatch = machine.code(0x1000, {branch(Transfer::kIndirectJump)});
  std::vector<const Machine::Code*> handlers;
  for (uint64_t at = 0; at < 8; ++at) {
    handlers.push_back(&machine.code(0x2000 + 64 * at, {branch(Transfer::kJump)}));
  }
  for (int step = 0; step < 2 * kSteps; ++step) {
    if (step == kSteps) machine.take_counts();
    machine.execute(dispatch.taken);
    machine.execute(handlers[opcode(step) % 8]->taken);
  }
  const auto counts = machine.take_counts();
  EXPECT_EQ(counts[kBranchMisses], counts[kIndirectMisses]);
  return static_cast<double>(counts[kIndirectMisses]) / kSteps;
}

TEST(IndirectBranches, ALoopOfBytecodeIsLearntAndRandomTargetsAreNot) {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 10; ++trial) {
    std::vector<size_t> program(50);
    std::ranges::generate(program, std::ref(random));
    EXPECT_LT(indirect_miss_rate([&](int step) { return program[step % 50]; }), 0.03);
  }
  EXPECT_NEAR(indirect_miss_rate([&](int) { return random(); }), 7.0 / 8, 0.03);
}

}  // namespace
}  // namespace perfslice::model
