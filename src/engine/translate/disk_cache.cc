#include "engine/translate/disk_cache.h"

#include <algorithm>

namespace perfslice {

DiskCacheOffer::DiskCacheOffer(wire::DiskCacheState& shared, uint64_t most_bytes)
    : shared_(shared), most_bytes_(most_bytes) {
  if (most_bytes == 0) return;
  const CacheFolder& folder = folder_.emplace(true);
  const std::string& path = folder.path().native();
  if (!folder.fault().empty() || path.size() >= shared.folder.size()) return;
  std::ranges::copy(path, shared.folder.begin());
  shared.device = folder.device();
  shared.inode = folder.inode();
  shared.kept_free = CacheFolder::kKeptFree;
  shared.room = room_ = folder.writable() ? static_cast<int64_t>(most_bytes / 2) : 0;
}

DiskCacheOffer::~DiskCacheOffer() {
  // Processes that outlive the run would write with nobody to trim after them.
  if (shared_.room.exchange(0) != room_ && folder_)
    folder_->trim(wire::kCacheFileSuffix, most_bytes_);
}

}  // namespace perfslice
