// The FetchUnit runs in the tool, over memory that the measured program can write.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "model/machine.h"

namespace perfslice::model {
namespace {

TEST(FetchUnit, GarbageInItsSharedMemoryLeadsToNoWriteOutsideIt) {
  constexpr size_t kMarginWords = 1 << 19;
  constexpr uint64_t kUntouched = 0x5555'5555'5555'5555;
  const Parameters cpu = preset("zen4");
  const FetchUnit::Sizes sizes = FetchUnit::sizes(cpu);
  std::vector<uint64_t> shared(sizes.shared / sizeof(uint64_t) + 2 * kMarginWords, kUntouched);
  std::vector<uint64_t> own(sizes.own / sizeof(uint64_t) + kMarginWords, kUntouched);
  Space shared_space(reinterpret_cast<uintptr_t>(&shared[kMarginWords]));
  Space own_space(reinterpret_cast<uintptr_t>(own.data()));
  FetchUnit unit(cpu, SimulatedParts(kAllCounters), shared_space, own_space);
  // Its tables start on a cache line.
  const auto end = shared.end() - kMarginWords + kLineBytes / sizeof(uint64_t) + 1;

  std::mt19937_64 random(1);
  size_t misses = 0;
  for (size_t round = 0; round < 8; ++round) {
    std::generate(shared.begin() + kMarginWords, end,
                  [&] { return round == 0 ? ~uint64_t{0} : random(); });
    for (size_t chunk = 0; chunk < FetchUnit::kQueued; ++chunk) {
      unit.work(chunk).request.only_lines = 0;
      unit.run(chunk);
      misses += unit.work(chunk).found().size();
    }
  }
  EXPECT_GT(misses, 0);
  const auto untouched = [](uint64_t word) { return word == kUntouched; };
  EXPECT_TRUE(std::all_of(shared.begin(), shared.begin() + kMarginWords, untouched));
  EXPECT_TRUE(std::all_of(end, shared.end(), untouched));
  EXPECT_TRUE(std::all_of(own.end() - kMarginWords + 1, own.end(), untouched));
}

}  // namespace
}  // namespace perfslice::model
