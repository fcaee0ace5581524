#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/snapshot.h"

// What the two sides of the ROWS chunk share.
namespace perfslice {

inline constexpr size_t kMostSnapshots = 16'384;
inline constexpr size_t kMostEntries = 1024;
inline constexpr size_t kMostSteps = 65'536;
inline constexpr size_t kMostRecordedColumns = 128;

// A snapshot's values are its counts, then the time enabled and the time running.
inline constexpr size_t kTimeValues = 2;

// One thread's part of a chunk, under one name.
struct ThreadEntry {
  Thread thread;
  Notes notes = 0;  // Of all its snapshots; but kLacking is only its last one's.
  bool ended = false;
  std::vector<uint64_t> before;  // The values before its first snapshot.
  std::vector<uint64_t> last;
};

// The calls to a Sink, which a chunk keeps in their order.
enum class Step : uint8_t { kSnapshots, kThreadEnded, kTick, kCodeMapped };

}  // namespace perfslice
