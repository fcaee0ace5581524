#include "runtime/translator/cache_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>

#include "runtime/support/text.h"
#include "runtime/translator/saved_fragment.h"

namespace perfslice::runtime {
namespace {

// After a chroot, or in another mount namespace, the path may lead elsewhere.
UniqueFd open_folder(const wire::DiskCacheState& shared) {
  UniqueFd folder(
      sys(SYS_openat, AT_FDCWD, shared.folder.data(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  struct stat status = {};
  const bool same = folder && !failed(sys(SYS_fstat, folder.fd(), &status)) &&
                    status.st_dev == shared.device && status.st_ino == shared.inode &&
                    status.st_uid == sys(SYS_geteuid);
  return same ? std::move(folder) : UniqueFd();
}

bool is_private_file(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == sys(SYS_geteuid) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && status.st_nlink == 1;
}

}  // namespace

uint64_t CacheChunk::expected_checksum(uint64_t key) const {
  return hash_of(&size, size - sizeof checksum, key);
}

CacheFile::CacheFile(wire::DiskCacheState& shared, CacheFileState& state, bool for_writing)
    : shared_(shared), state_(state) {
  const UniqueFd folder = open_folder(shared);
  if (!folder) return;
  const int flags =
      (for_writing ? O_WRONLY | O_CREAT : O_RDONLY) | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  const Text<32> name(Hex{state.key}, wire::kCacheFileSuffix);
  file_ = UniqueFd(sys(SYS_openat, folder.fd(), name.c_str(), flags, S_IRUSR | S_IWUSR));
  struct stat status = {};
  const bool usable = file_ &&
                      !(for_writing && failed(sys(SYS_flock, file_.fd(), LOCK_EX | LOCK_NB))) &&
                      !failed(sys(SYS_fstat, file_.fd(), &status)) && is_private_file(status) &&
                      (!for_writing || prepare_to_write(status.st_size));
  if (!usable) file_ = UniqueFd();
  if (usable && !for_writing) state.size = status.st_size;
}

bool CacheFile::prepare_to_write(uint64_t size_now) {
  if (size_now != state_.size) return false;
  if (state_.good != size_now && failed(sys(SYS_ftruncate, file_.fd(), state_.good))) return false;
  state_.size = state_.good;

  // The program must get neither SIGXFSZ nor a full disk from us.
  rlimit limit = {};
  struct statfs disk = {};
  sys(SYS_getrlimit, RLIMIT_FSIZE, &limit);
  sys(SYS_fstatfs, file_.fd(), &disk);
  const uint64_t free = disk.f_bavail * disk.f_bsize;
  most_bytes_ = std::min(
      {kMostBytes, limit.rlim_cur, state_.size + free - std::min(free, shared_.kept_free)});
  return true;
}

bool CacheFile::read(CacheChunk& chunk) {
  if (state_.good >= state_.size) return false;
  const int64_t size = sys(SYS_pread64, file_.fd(), &chunk, CacheChunk::kBytes, state_.good);
  if (size < static_cast<int64_t>(sizeof chunk) || chunk.size < sizeof chunk || chunk.size > size ||
      chunk.checksum != chunk.expected_checksum(state_.key)) {
    return false;
  }
  state_.good += chunk.size;
  return true;
}

bool CacheFile::append(CacheChunk& chunk) {
  const int64_t size = chunk.size;
  if (state_.size + size > most_bytes_ || shared_.room.fetch_sub(size) < size) return false;
  chunk.checksum = chunk.expected_checksum(state_.key);
  if (sys(SYS_pwrite64, file_.fd(), &chunk, size, state_.size) != size) {
    sys(SYS_ftruncate, file_.fd(), state_.size);
    return false;
  }
  state_.good = state_.size += size;
  return true;
}

}  // namespace perfslice::runtime
