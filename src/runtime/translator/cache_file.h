#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/system.h"
#include "wire/disk_cache.h"

namespace perfslice::runtime {

// A cache file is a row of chunks. Each is checked alone, so a file that was cut short, or that is
// being written, is good up to there.
struct CacheChunk {
  static constexpr size_t kBytes = 64 << 10;

  uint64_t checksum;  // Of the rest, seeded with the file's key.
  uint32_t size;      // With this header.
  uint32_t fragments;
  // SavedFragments follow.

  uint64_t expected_checksum(uint64_t key) const;
};

// What a process has seen of a file. It appends only if the file still has that size, since
// otherwise another process has probably saved the same fragments.
struct CacheFileState {
  uint64_t key = 0;
  uint64_t size = 0;
  uint64_t good = 0;  // The bytes that are worth keeping.
};

// An open file of the disk cache. Any failure makes it false, or makes a call return false.
class CacheFile {
 public:
  static constexpr uint64_t kMostBytes = 64 << 20;

  CacheFile(wire::DiskCacheState& shared, CacheFileState& state, bool for_writing);
  explicit operator bool() const { return static_cast<bool>(file_); }

  // Reads the chunk at CacheFileState::good, and advances that.
  bool read(CacheChunk& chunk);
  bool append(CacheChunk& chunk);

 private:
  bool prepare_to_write(uint64_t size_now);

  wire::DiskCacheState& shared_;
  CacheFileState& state_;
  UniqueFd file_;
  uint64_t most_bytes_ = 0;
};

}  // namespace perfslice::runtime
