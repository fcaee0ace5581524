#include <gtest/gtest.h>

#include <list>
#include <numeric>
#include <random>

#include "model/machine.h"

namespace perfslice::model {
namespace {

constexpr uint64_t kData = 0x7f00'1000'0000;
constexpr Register kPointer = kFirstRegister;

Parameters without_prefetcher(std::string_view name) {
  Parameters cpu = preset(name);
  cpu.prefetcher = 0;
  return cpu;
}

// As the textbook has it.
class PlainCache {
 public:
  explicit PlainCache(const CacheParameters& cache)
      : ways_(cache.ways), sets_(cache.bytes / kLineBytes / cache.ways) {}

  void use(uint64_t address) {
    std::list<uint64_t>& set = sets_[address / kLineBytes % sets_.size()];
    misses_ += set.remove(address / kLineBytes) == 0;
    set.push_front(address / kLineBytes);
    if (set.size() > ways_) set.pop_back();
  }
  uint64_t misses() const { return misses_; }

 private:
  size_t ways_;
  std::vector<std::list<uint64_t>> sets_;
  uint64_t misses_ = 0;
};

TEST(FirstLevel, MissesExactlyAsAPlainCacheDoes) {
  std::mt19937_64 random(1);
  for (const Preset& named : kPresets) {
    const Parameters cpu = without_prefetcher(named.name);
    Machine machine(set_of(kLoads, kLoadMisses, kFetchMisses), cpu);
    PlainCache data(cpu.l1d);
    PlainCache instructions(cpu.l1i);
    std::vector<const Machine::Code*> blocks;
    for (uint64_t at = 0; at < 2000; ++at) {
      blocks.push_back(&machine.code(0x40'0000 + 31 * at, {load(0, 0), branch(Transfer::kJump)}));
    }
    constexpr uint64_t kSteps = 50'000;
    for (uint64_t step = 0; step < kSteps; ++step) {
      // Lines that lie 4 MiB apart share the model's guess of their way.
      const uint64_t address = kData + random() % (24 << 10) + (random() % 3 << 22);
      const ModelledPassage& block = blocks[random() % blocks.size()]->taken;
      machine.execute(block, {address});
      data.use(address);
      instructions.use(block.pc);
      instructions.use(block.end_pc() - 1);
    }
    machine.execute(blocks[0]->taken, {kData});
    const auto counts = machine.take_counts();
    EXPECT_EQ(counts[kLoads], kSteps);
    EXPECT_EQ(counts[kLoadMisses], data.misses()) << named.name;
    EXPECT_EQ(counts[kFetchMisses], instructions.misses()) << named.name;
  }
}

struct Walk {
  std::array<uint64_t, kCounterCount> counts;
  double loads;

  double per_load(Counter counter) const { return static_cast<double>(counts[counter]) / loads; }
};

// The last of three rounds over every line: a chase in a random order, or a scan.
Walk walk(const Parameters& cpu, uint64_t bytes, bool chases) {
  std::vector<uint64_t> lines(bytes / kLineBytes);
  std::iota(lines.begin(), lines.end(), kData / kLineBytes);
  if (chases) std::ranges::shuffle(lines, std::mt19937_64(2));
  Machine machine(kAllCounters, cpu);
  const auto& loop = machine.code(
      0x1000, {load(chases ? kPointer : kPointer + 1, kPointer), branch(Transfer::kConditional)});
  Walk result = {.loads = static_cast<double>(lines.size())};
  for (int round = 0; round < 3; ++round) {
    for (const uint64_t line : lines) machine.execute(loop.taken, {line * kLineBytes});
    result.counts = machine.take_counts();
  }
  return result;
}

TEST(PointerChase, ShowsTheSizeAndLatencyOfEachCache) {
  Parameters cpu = preset("zen4");
  cpu.llc.bytes = 8 << 20;
  cpu.second_tlb = 0;
  cpu.page_walk = {};
  const std::array<std::pair<CacheParameters, Counter>, 3> levels = {
      {{cpu.l1d, kLoadMisses}, {cpu.l2, kL2Misses}, {cpu.llc, kLlcLoadMisses}}};
  for (const auto& [cache, misses] : levels) {
    const Walk within = walk(cpu, cache.bytes * 3 / 4, true);
    EXPECT_LT(within.per_load(misses), 0.02) << cache.bytes;
    EXPECT_NEAR(within.per_load(kCycles) * kCycle / cache.line.latency, 1, 0.1) << cache.bytes;
    EXPECT_GT(walk(cpu, cache.bytes * 3 / 2, true).per_load(misses), 0.95) << cache.bytes;
  }
}

TEST(PointerChase, BeyondAShareOfTheLastLevelIsSlowButCountsNoMisses) {
  Parameters cpu = preset("zen3");
  cpu.llc_share = 4 << 20;
  EXPECT_LT(walk(cpu, 2 << 20, true).per_load(kCycles), 60);
  const Walk beyond = walk(cpu, 8 << 20, true);
  EXPECT_GT(beyond.per_load(kCycles) * kCycle, 0.9 * cpu.memory.latency);
  EXPECT_EQ(beyond.counts[kLlcMisses], 0);
}

TEST(PointerChase, CostsSeveralTimesAScanOfTheSameMemory) {
  for (const Preset& named : kPresets) {
    const Walk scan = walk(named.parameters, 4 << 20, false);
    EXPECT_GT(walk(named.parameters, 4 << 20, true).per_load(kCycles), 5 * scan.per_load(kCycles));
    EXPECT_LT(scan.per_load(kLoadMisses), 0.01);
    EXPECT_GT(scan.per_load(kPrefetches), 0.99);
  }
}

TEST(Prefetcher, FollowsAStrideUnlessItIsOff) {
  for (const bool on : {true, false}) {
    Machine machine(set_of(kLoadMisses), on ? preset("zen3") : without_prefetcher("zen3"));
    const auto& loop = machine.code(0x1000, {load(0, 0), branch(Transfer::kConditional)});
    for (uint64_t step = 0; step <= 1000; ++step)
      machine.execute(loop.taken, {kData + 1000 * step});
    EXPECT_NEAR(machine.take_counts()[kLoadMisses], on ? 3 : 1000, on ? 1 : 0);
  }
}

TEST(Tlb, IsWalkedOnlyBeyondItsReach) {
  const Parameters cpu = preset("zen3");
  const uint64_t reach = uint64_t{cpu.dtlb.second_entries} << kPageBits;
  EXPECT_LT(walk(cpu, reach / 2, true).per_load(kTlbLoadMisses), 0.01);
  EXPECT_NEAR(walk(cpu, 2 * reach, true).per_load(kTlbLoadMisses), 0.5, 0.05);
}

// Loads and their misses in a cold cache.
std::pair<uint64_t, uint64_t> touched(MemoryAccess access, std::initializer_list<uint64_t> words) {
  Machine machine(set_of(kLoads, kLoadMisses), without_prefetcher("zen4"));
  access.loads = true;
  machine.execute(machine.code(0x1000, {{.accesses = {access}}}).not_taken, words);
  machine.execute(machine.code(0x1001, {{}}).not_taken);
  const auto counts = machine.take_counts();
  return {counts[kLoads], counts[kLoadMisses]};
}

TEST(WideAccesses, CountByTheLinesThatTheyTouch) {
  using enum MemoryAccess::Kind;
  const auto lines = [](uint64_t count) { return std::pair(count, count); };
  EXPECT_EQ(touched({.kind = kVector}, {kData + 32, kData + 63}), lines(1));
  EXPECT_EQ(touched({.kind = kVector}, {kData + 33, kData + 64}), lines(2));
  EXPECT_EQ(touched({.kind = kRange, .element_bytes = 1}, {kData, kData}), lines(0));
  EXPECT_EQ(touched({.kind = kRange, .element_bytes = 1}, {kData, kData + 6400}), lines(100));
  EXPECT_EQ(touched({.kind = kRange, .element_bytes = 8}, {kData + 120, kData - 8}), lines(2));

  // Of four lanes, two share a line and one is masked off.
  const MemoryAccess gather = {
      .kind = kGather, .wide_indices = true, .scale_bits = 3, .lanes = 4, .mask_stride = 1};
  EXPECT_EQ(touched(gather, {kData, 0, 7, 100, 200, 0, 0, 0, 0, 0b1011, 0, 0, 0}), lines(2));
}

}  // namespace
}  // namespace perfslice::model
