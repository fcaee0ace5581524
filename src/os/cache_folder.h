#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace perfslice {

// perfslice's folder under $XDG_CACHE_HOME or ~/.cache. It holds code that will be run, so it is
// used only if it is the user's own and nobody else may write to it. Nothing here throws.
class CacheFolder {
 public:
  static constexpr uint64_t kDefaultMegabytes = 512;
  // Nothing is saved that would leave less than this free on the disk.
  static constexpr uint64_t kKeptFree = 256 << 20;

  // Looks at the folder. `create` makes it if it is missing.
  explicit CacheFolder(bool create);

  const std::filesystem::path& path() const { return path_; }
  // Why it cannot be used; empty if it can, or if it is missing and could be made.
  const std::string& fault() const { return fault_; }
  bool writable() const { return writable_; }
  uint64_t device() const { return device_; }
  uint64_t inode() const { return inode_; }

  uint64_t bytes_used() const;
  uint64_t bytes_free() const;  // On its disk.
  // Deletes the least recently used files with this suffix until no more than `bytes` are used.
  void trim(std::string_view suffix, uint64_t bytes) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path existing_;  // The folder, or its nearest parent that exists.
  std::string fault_;
  bool writable_ = false;
  uint64_t device_ = 0;
  uint64_t inode_ = 0;
};

}  // namespace perfslice
