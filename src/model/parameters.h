#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfslice::model {

// Changes whenever the same program and parameters would give other counts.
inline constexpr int kVersion = 4;

inline constexpr int kLineBits = 6;
inline constexpr uint32_t kLineBytes = 1 << kLineBits;
inline constexpr int kPageBits = 12;

// What an instruction does, apart from its loads and stores.
enum class OperationKind : uint8_t {
  kMove,  // Done by register renaming, or a no-operation.
  kInteger,
  kBitScan,
  kMultiply,
  kDivide32,
  kDivide64,
  kBranch,
  kVector,
  kVectorMultiply,
  kShuffle,
  kCrossLane,
  kConvert,
  kFloatAdd,
  kFloatMultiply,
  kFusedMultiplyAdd,
  kDivideSingle,
  kDivideDouble,
  kSquareRoot,
  kGather,
  kAtomic,
  kString,
  kMicrocode,
};
inline constexpr size_t kOperationCount = static_cast<size_t>(OperationKind::kMicrocode) + 1;

// Times are in hundredths of a cycle.
using Time = uint32_t;
inline constexpr Time kCycle = 100;
using Moment = int64_t;

struct Cost {
  Time latency;
  Time interval;  // The reciprocal throughput.
};

struct CacheParameters {
  uint32_t bytes;
  uint32_t ways;
  Cost line;  // The load-to-use latency, and the interval between lines.
};

struct TlbParameters {
  uint32_t first_entries;
  uint32_t second_entries;
};

// A simulated CPU. It is nothing but 32-bit words, and travels to the runtime as such.
struct Parameters {
  uint32_t width;
  uint32_t decode_width;  // For instructions that are not in the op cache.
  uint32_t op_cache;
  uint32_t window;
  uint32_t scheduler;  // The operations that can wait for their operands.
  uint32_t vector_scheduler;
  uint32_t store_queue;
  uint32_t outstanding_misses;
  uint32_t loads_per_cycle;
  uint32_t stores_per_cycle;
  uint32_t vector_loads_per_cycle;
  uint32_t vector_stores_per_cycle;
  uint32_t vector_bits;  // Wider operations take their unit several times.
  Time store_forwarding;
  Time fast_forwarding;  // Store forwarding of a general register, at an address without an index.
  Time failed_forwarding;  // For a load of which a queued store holds only a part.
  Time vector_load_extra;
  uint32_t wrong_path;  // Whether loads start beyond a mispredicted branch.
  uint32_t memoise;     // Whether most code reuses its earlier timings.

  uint32_t direction_entries;  // In each tagged table; a power of two, as are the next two.
  uint32_t indirect_entries;
  uint32_t target_entries;
  uint32_t near_target_entries;
  uint32_t return_entries;
  Time mispredict;
  Time unknown_target;  // The bubble when the decoder must redirect fetch.
  Time near_taken;      // The least time between taken branches.
  Time far_taken;
  Time call_taken;  // The same for a call or a return.
  Time indirect_taken;

  CacheParameters l1i;
  CacheParameters l1d;
  CacheParameters l2;
  CacheParameters llc;
  // If not 0, other machines' programs share the last level and leave this much. A hit beyond it is
  // still counted as one, but takes as long as a miss.
  uint32_t llc_share;
  Cost memory;
  uint32_t prefetcher;

  TlbParameters itlb;
  TlbParameters dtlb;
  Time second_tlb;
  Cost page_walk;

  std::array<Cost, kOperationCount> operations;

  constexpr Cost& cost(OperationKind operation) {
    return operations[static_cast<size_t>(operation)];
  }
  constexpr Cost cost(OperationKind operation) const {
    return operations[static_cast<size_t>(operation)];
  }
};

inline constexpr uint32_t kLargestFirstLevel = 1 << 20;
inline constexpr uint32_t kMostDirectionEntries = 1 << 16;
inline constexpr uint32_t kMostWindow = 2048;
inline constexpr uint32_t kMostQueued = 256;  // Operations, stores, misses or return addresses.
inline constexpr Time kLongestOperation = 300 * kCycle;

}  // namespace perfslice::model
