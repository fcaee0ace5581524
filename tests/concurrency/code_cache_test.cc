// What threads may ask of the code cache without the runtime lock, while one that has it changes
// it.
#include "runtime/translator/code_cache.h"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "runtime/support/word_map.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kKeys = 10'000;  // A WordMap grows three times on the way.

template <size_t kBytes>
struct alignas(kPageSize) Pages {
  Range range() const { return {address_of(this), address_of(this + 1)}; }

  std::array<uint8_t, kBytes> bytes;
};

// Calls `write` with each number from 1 to kKeys. Meanwhile other threads call `read(number,
// done)`, where all up to `done` have been written, and `number` is often the one in hand.
template <typename Write, typename Read>
void read_while_writing(Write write, Read read) {
  std::atomic<uint64_t> written = 0;
  std::atomic<uint64_t> reads = 0;
  const auto keep_reading = [&](const std::stop_token& stop, unsigned seed) {
    std::minstd_rand random(seed);
    while (!stop.stop_requested()) {
      const uint64_t done = written.load(std::memory_order_acquire);
      for (uint64_t ahead = 0; ahead < 16; ++ahead) {
        read(done + 1 + ahead, done);
        read(1 + random() % kKeys, done);
      }
      reads.fetch_add(1, std::memory_order_relaxed);
    }
  };
  const std::array readers = {std::jthread(keep_reading, 1), std::jthread(keep_reading, 2)};
  for (uint64_t number = 1; number <= kKeys; ++number) {
    write(number);
    if (number % 200 != 0) continue;
    // Readers must meet the latest ones with nothing but the code under test to order the two.
    const uint64_t before = reads.load(std::memory_order_relaxed);
    while (reads.load(std::memory_order_relaxed) < before + 3) std::this_thread::yield();
    written.store(number, std::memory_order_release);
  }
}

TEST(WordMap, KeysAreFoundWhileItGrows) {
  const auto memory = std::make_unique<Pages<2 << 20>>();
  Arena arena(memory->range());
  WordMap<uint64_t> map;
  std::atomic<size_t> wrong = 0;
  read_while_writing([&](uint64_t key) { std::atomic_ref(map.insert(key, arena)) = ~key; },
                     [&](uint64_t key, uint64_t done) {
                       uint64_t* found = map.find(key);
                       const uint64_t value = found == nullptr ? 0 : std::atomic_ref(*found).load();
                       if (value != ~key && (value != 0 || key <= done)) ++wrong;
                     });
  EXPECT_EQ(wrong, 0U);
  EXPECT_GT(map.buckets().size(), 2 * kKeys);
}

// Fragment n jumps to fragment n - 1. Every third is dropped when the next has been added.
class SharedCodeCache : public testing::Test {
 protected:
  static constexpr uint16_t kSourceSize = 16;

  static uint64_t pc_of(uint64_t number) { return 0x40'0000 + number * kSourceSize; }
  static bool gets_dropped(uint64_t number) { return number % 3 == 0; }

  SharedCodeCache() {
    config_.optimisations = wire::kLinking;
    cache_.lay_out(memory_->code.range(), memory_->tables.range().begin, memory_->records.range(),
                   config_, plan_);
  }

  void add_and_drop(uint64_t number) {
    ASSERT_TRUE(cache_.has_room());
    Assembly code(cache_.space(), config_.optimisations, false);
    auto& fragment = cache_.records().take<Fragment>();
    fragment = {.pc = pc_of(number), .body = code.hot.here(), .source_size = kSourceSize};
    const Branch back = {code.hot.jump(), pc_of(number - 1), EntryKind::kJump};
    fragment.host_size = static_cast<uint16_t>(code.hot.here() - fragment.body);
    cache_.add(fragment, code, {&back, 1});
    bodies_[number].store(fragment.body, std::memory_order_relaxed);
    if (gets_dropped(number - 1)) {
      ASSERT_TRUE(cache_.drop({pc_of(number - 1), pc_of(number)}));
    }
  }

  struct Memory {
    Pages<4 << 20> code;
    Pages<CodeSpace::kTableBytes> tables;
    Pages<4 << 20> records;
  };
  const std::unique_ptr<Memory> memory_ = std::make_unique<Memory>();
  wire::Config config_ = {};
  CountingPlan plan_;
  CodeCache cache_;
  std::vector<std::atomic<const uint8_t*>> bodies_{2 * kKeys};
  std::atomic<size_t> wrong_ = 0;
};

TEST_F(SharedCodeCache, FindGivesWholeFragmentsAndNoneThatWasDropped) {
  read_while_writing([&](uint64_t number) { add_and_drop(number); },
                     [&](uint64_t number, uint64_t done) {
                       const Fragment* found = cache_.find(pc_of(number), EntryKind::kJump);
                       if (found != nullptr && found->pc != pc_of(number)) ++wrong_;
                       if (number < done && (found == nullptr) != gets_dropped(number)) ++wrong_;
                     });
  EXPECT_EQ(wrong_, 0U);
}

TEST_F(SharedCodeCache, HoldingGivesTheFragmentAtAnAddressEvenOnceDropped) {
  read_while_writing([&](uint64_t number) { add_and_drop(number); },
                     [&](uint64_t number, uint64_t done) {
                       const uint8_t* body = bodies_[number].load(std::memory_order_relaxed);
                       if (body == nullptr) return;
                       const Fragment* found = cache_.holding(body + 1);
                       if (found == nullptr ? number <= done : found->pc != pc_of(number)) ++wrong_;
                     });
  EXPECT_EQ(wrong_, 0U);
}

}  // namespace
}  // namespace perfslice::runtime
