#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace perfslice {

// What a trace lists. Each such instruction is an *item*; for kMemory, each of its accesses.
enum class Traced : uint8_t {
  kInstructions,
  kBranches,
  kCalls,
  kReturns,
  kCallsAndReturns,
  kMemory,
  kSyscalls,
};
inline constexpr std::array kTracedNames = {"instructions",  "branches", "calls",   "returns",
                                            "calls,returns", "memory",   "syscalls"};

struct TraceRequest {
  static constexpr uint64_t kNoEnd = std::numeric_limits<uint64_t>::max();

  Traced what = Traced::kInstructions;
  // Of each thread, from 0.
  uint64_t first_item = 0;
  uint64_t end_item = kNoEnd;
};

}  // namespace perfslice
