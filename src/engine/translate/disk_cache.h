#pragma once

#include <cstdint>
#include <optional>

#include "os/cache_folder.h"
#include "wire/disk_cache.h"

namespace perfslice {

// Offers the cache's folder to the processes of a run while it lives, and then trims the folder to
// `most_bytes`. With a limit of 0, or no folder that can be used, it offers nothing.
class DiskCacheOffer {
 public:
  DiskCacheOffer(wire::DiskCacheState& shared, uint64_t most_bytes);
  DiskCacheOffer(const DiskCacheOffer&) = delete;
  DiskCacheOffer& operator=(const DiskCacheOffer&) = delete;
  ~DiskCacheOffer();

 private:
  wire::DiskCacheState& shared_;
  uint64_t most_bytes_;
  int64_t room_ = 0;
  std::optional<CacheFolder> folder_;
};

}  // namespace perfslice
