#include <gtest/gtest.h>

#include <random>

#include "model/machine.h"

namespace perfslice::model {
namespace {

constexpr Register kA = kFirstRegister;

double cycles_per_round(const Parameters& cpu, std::vector<InstructionTraits> body,
                        std::initializer_list<uint64_t> addresses = {}) {
  constexpr int kRounds = 2000;
  Machine machine(kCycleCounters, cpu);
  body.push_back(branch(Transfer::kConditional));
  const auto& loop = machine.code(0x1000, body);
  for (int round = 0; round < 2 * kRounds; ++round) {
    if (round == kRounds) machine.take_counts();
    machine.execute(loop.taken, addresses);
  }
  return static_cast<double>(machine.take_counts()[kCycles]) / kRounds;
}

TEST(Core, DependentMultipliesTakeThreeTimesAsLong) {
  for (const Preset& named : kPresets) {
    std::vector<InstructionTraits> dependent;
    std::vector<InstructionTraits> independent;
    for (Register at = 0; at < 8; ++at) {
      dependent.push_back(compute(OperationKind::kMultiply, kA, kA));
      independent.push_back(compute(OperationKind::kMultiply, kA + at, kA + at));
    }
    EXPECT_NEAR(cycles_per_round(named.parameters, dependent), 24, 0.01) << named.name;
    EXPECT_NEAR(
        cycles_per_round(named.parameters, independent),
        std::max(3.0, 8.0 * named.parameters.cost(OperationKind::kMultiply).interval / kCycle),
        0.01)
        << named.name;
  }
}

TEST(Core, TheWidthLimitsWhatNeedsNoUnit) {
  EXPECT_NEAR(cycles_per_round(preset("skylake"), std::vector<InstructionTraits>(24)), 6, 0.3);
  EXPECT_NEAR(cycles_per_round(preset("zen4"), std::vector<InstructionTraits>(24)), 4, 0.3);
}

TEST(Core, CodeBeyondTheOpCacheRunsAtTheDecodersWidth) {
  Parameters cpu = preset("zen4");
  cpu.op_cache = 0;
  EXPECT_NEAR(cycles_per_round(cpu, std::vector<InstructionTraits>(39)), 40 / 4.0 + 0.5, 0.01);
}

// Random loads far beyond the caches, each of which needs the one before, or does not.
double cycles_per_miss(bool dependent) {
  constexpr int kLoads = 5000;
  Machine machine(kCycleCounters);
  const auto& loop =
      machine.code(0x1000, {load(dependent ? kA : kA + 1, kA), branch(Transfer::kConditional)});
  std::mt19937_64 random(1);
  for (int step = 0; step < kLoads; ++step) machine.execute(loop.taken, {random() >> 28});
  return static_cast<double>(machine.take_counts()[kCycles]) / kLoads;
}

TEST(Core, MissesOverlapUnlessOneDependsOnAnother) {
  const Parameters cpu = preset("zen4");
  const double latency = static_cast<double>(cpu.memory.latency + cpu.page_walk.latency) / kCycle;
  EXPECT_NEAR(cycles_per_miss(true) / latency, 1, 0.05);
  EXPECT_LT(cycles_per_miss(false), latency / 8);
}

TEST(Core, ChainsOverlapOnlyAsFarAsTheSchedulerHoldsThem) {
  std::vector<InstructionTraits> chain(40, compute(OperationKind::kMultiply, kA, kA));
  chain.front().sources = {};
  Parameters cpu = preset("zen4");
  cpu.scheduler = 256;
  EXPECT_NEAR(cycles_per_round(cpu, chain), 40, 1);
  cpu.scheduler = 4;
  EXPECT_GT(cycles_per_round(cpu, chain), 3 * (40 - 8));
}

TEST(Core, ALoadWaitsLongForAStoreThatHoldsOnlyPartOfIt) {
  const Parameters cpu = preset("zen4");
  const auto cycles = [&](uint8_t stored_bytes) {
    const InstructionTraits store = {
        .length = 3,
        .access_bytes = stored_bytes,
        .sources = {kA},
        .accesses = {MemoryAccess{.kind = MemoryAccess::Kind::kScalar, .stores = true}}};
    return cycles_per_round(cpu, {store, load(kA, kNoRegister)}, {0x8000, 0x8000});
  };
  EXPECT_NEAR(cycles(8) * kCycle, cpu.fast_forwarding, 10);
  EXPECT_NEAR(cycles(1) * kCycle, cpu.failed_forwarding, 10);
}

// Each load misses, and decides a random branch over one instruction, which writes `skipped`.
double cycles_per_guarded_miss(bool wrong_path, Register skipped) {
  constexpr int kLoads = 5000;
  Parameters cpu = preset("zen4");
  cpu.wrong_path = wrong_path;
  Machine machine(kCycleCounters, cpu);
  InstructionTraits choice = branch(Transfer::kConditional);
  choice.displacement = 3;
  const std::vector<InstructionTraits> body = {
      load(kA + 1, kA), compute(OperationKind::kInteger, kFlags, kA + 1), choice,
      compute(OperationKind::kInteger, skipped, skipped), branch(Transfer::kJump)};
  const ModelledPassage& whole = machine.code(0x1000, body).taken;
  const uint8_t no_events = 0;
  const ModelledPassage to_branch = whole.prefix(3, &no_events);
  const ModelledPassage& rest = machine.code(to_branch.end_pc() + 3, {body.back()}).taken;
  std::mt19937_64 random(1);
  for (int step = 0; step < kLoads; ++step) {
    const bool skips = random() % 2 == 0;
    machine.execute(skips ? to_branch : whole, {random() >> 28});
    if (skips) machine.execute(rest);
  }
  return static_cast<double>(machine.take_counts()[kCycles]) / kLoads;
}

TEST(Core, TheWrongPathStartsTheLoadsThatDoNotDependOnTheBranch) {
  const double without = cycles_per_guarded_miss(false, kA + 2);
  EXPECT_GT(without * kCycle, preset("zen4").memory.latency / 3);
  EXPECT_LT(cycles_per_guarded_miss(true, kA + 2), without / 4);
  EXPECT_GT(cycles_per_guarded_miss(true, kA), without * 0.8);
}

// Loads, arithmetic and branches of every kind over more code and data than the first caches hold.
std::array<uint64_t, kCounterCount> random_run(CounterSet wanted, size_t piece_words,
                                               int steps = 30'000,
                                               const Parameters& cpu = preset("zen4")) {
  Machine machine(wanted, cpu);
  std::mt19937_64 random(2);
  const auto any_register = [&] { return static_cast<Register>(kA + random() % 8); };
  std::vector<const Machine::Code*> blocks;
  for (uint64_t at = 0; at < 1000; ++at) {
    InstructionTraits access = load(any_register(), any_register());
    access.accesses[0].stores = random() % 2 == 0;
    access.accesses[0].loads = !access.accesses[0].stores;
    blocks.push_back(
        &machine.code(0x40'0000 + 200 * at,
                      {access, compute(OperationKind::kMultiply, any_register(), any_register()),
                       branch(static_cast<Transfer>(1 + random() % 6))}));
  }
  for (int step = 0; step < steps; ++step) {
    machine.execute(blocks[random() % blocks.size()]->taken, {(random() >> (38 + step % 12)) + 64});
  }
  return machine.take_counts(piece_words);
}

TEST(Simulator, TheCpiStackSumsToTheCycles) {
  const auto counts = random_run(kCycleCounters, 1000);
  uint64_t sum = 0;
  for (const Counter part : {kBaseCycles, kBranchCycles, kFrontendCycles, kMemoryCycles}) {
    EXPECT_GT(counts[part], 0);
    sum += counts[part];
  }
  EXPECT_EQ(sum, counts[kCycles]);
}

TEST(Simulator, CountsDoNotDependOnWhenTheTraceIsRead) {
  const auto whole = random_run(kAllCounters, 1 << 20);
  for (const size_t piece_words : {1, 7, 1900}) {
    EXPECT_EQ(random_run(kAllCounters, piece_words), whole) << piece_words;
  }
}

TEST(Simulator, RememberedTimingsAreCloseToThePipelinesHoweverTheTraceIsRead) {
  constexpr int kSteps = 1'500'000;
  const auto remembered = random_run(kCycleCounters, 1900, kSteps);
  EXPECT_EQ(random_run(kCycleCounters, 101, kSteps), remembered);
  Parameters cpu = preset("zen4");
  cpu.memoise = 0;
  const auto timed = random_run(kCycleCounters, 1900, kSteps, cpu);
  EXPECT_NE(remembered[kCycles], timed[kCycles]);
  for (const Counter part : {kCycles, kBaseCycles, kBranchCycles, kFrontendCycles, kMemoryCycles}) {
    EXPECT_NEAR(static_cast<double>(remembered[part]), static_cast<double>(timed[part]),
                0.03 * static_cast<double>(timed[kCycles]))
        << +part;
  }
}

TEST(Simulator, NoCountDependsOnWhichOthersAreWanted) {
  const auto all = random_run(kAllCounters, 1000);
  for (size_t counter = 0; counter < kCounterCount; ++counter) {
    EXPECT_EQ(random_run(set_of(counter), 1000)[counter], all[counter]) << counter;
  }
}

TEST(Simulator, BranchMissesNeedNoCache) {
  const SimulatedParts parts(set_of(kBranchMisses));
  EXPECT_TRUE(parts.branches);
  EXPECT_FALSE(parts.data || parts.fetch || parts.core);
  EXPECT_FALSE(SimulatedParts(set_of(kLoadMisses)).outer_caches);
}

}  // namespace
}  // namespace perfslice::model
