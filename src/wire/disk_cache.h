// The folder of saved translations, as the tool has found it for all the processes of a run.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace perfslice::wire {

inline constexpr std::string_view kCacheFileSuffix = ".code";

struct DiskCacheState {
  uint64_t device;
  uint64_t inode;
  uint64_t kept_free;             // The bytes to leave free on the disk.
  std::atomic<int64_t> room;      // The bytes that this run may still write.
  std::array<char, 4096> folder;  // Empty if there is no cache.
};

}  // namespace perfslice::wire
