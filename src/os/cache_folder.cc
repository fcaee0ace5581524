#include "os/cache_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <vector>

namespace perfslice {
namespace {

namespace fs = std::filesystem;

// The XDG specification ignores a relative path.
fs::path absolute_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr && value[0] == '/' ? value : "";
}

fs::path wanted_folder() {
  if (const fs::path base = absolute_variable("XDG_CACHE_HOME"); !base.empty())
    return base / "perfslice";
  const fs::path home = absolute_variable("HOME");
  return home.empty() ? home : home / ".cache/perfslice";
}

void make_private_folders(const fs::path& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno != ENOENT) return;
  make_private_folders(path.parent_path());
  mkdir(path.c_str(), S_IRWXU);
}

struct CachedFile {
  fs::path path;
  uint64_t bytes;
  int64_t used_at;
};

std::vector<CachedFile> files_in(const fs::path& folder) {
  std::vector<CachedFile> files;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; at != end; at.increment(error)) {
    struct stat status = {};
    if (lstat(at->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    files.push_back({at->path(), static_cast<uint64_t>(status.st_blocks) * S_BLKSIZE,
                     std::max(status.st_atime, status.st_mtime)});
  }
  return files;
}

uint64_t bytes_of(const std::vector<CachedFile>& files) {
  uint64_t bytes = 0;
  for (const CachedFile& file : files) bytes += file.bytes;
  return bytes;
}

}  // namespace

CacheFolder::CacheFolder(bool create) : path_(wanted_folder()), existing_(path_) {
  if (path_.empty()) {
    fault_ = "neither XDG_CACHE_HOME nor HOME is an absolute path";
    return;
  }
  struct stat status = {};
  while (stat(existing_.c_str(), &status) != 0 && existing_.has_relative_path()) {
    existing_ = existing_.parent_path();
  }
  writable_ = eaccess(existing_.c_str(), W_OK | X_OK) == 0;
  if (existing_ != path_) {
    // Under `sudo -E`, a folder of root's in the user's home would be in the user's way.
    if (!writable_ || !S_ISDIR(status.st_mode) || (geteuid() == 0 && status.st_uid != 0)) {
      fault_ = "it cannot be made";
    }
    if (!create || !fault_.empty()) return;
    make_private_folders(path_);
    existing_ = path_;
  }
  if (stat(path_.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
    fault_ = "it is not a folder";
  } else if (status.st_uid != geteuid()) {
    fault_ = "it belongs to another user";
  } else if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    fault_ = "other users may write to it";
  }
  device_ = status.st_dev;
  inode_ = status.st_ino;
}

uint64_t CacheFolder::bytes_used() const { return bytes_of(files_in(path_)); }

uint64_t CacheFolder::bytes_free() const {
  std::error_code unknown;
  return fs::space(existing_, unknown).available;
}

void CacheFolder::trim(std::string_view suffix, uint64_t bytes) const {
  std::vector<CachedFile> files = files_in(path_);
  std::erase_if(files, [&](const CachedFile& file) { return file.path.extension() != suffix; });
  std::ranges::sort(files, {}, &CachedFile::used_at);
  uint64_t used = bytes_of(files);
  for (const CachedFile& file : files) {
    if (used <= bytes) return;
    unlink(file.path.c_str());
    used -= file.bytes;
  }
}

}  // namespace perfslice
