#include "runtime/support/system.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>
#include <utility>

namespace perfslice::runtime {
namespace {

constexpr uint64_t kNsPerSecond = 1'000'000'000;

}  // namespace

constinit std::atomic<bool> future_memory_is_locked = false;

uint64_t map_pages(uint64_t address, uint64_t size, int protection, int flags, int fd,
                   uint64_t offset) {
  if (!future_memory_is_locked) {
    const int64_t result = sys(SYS_mmap, address, size, protection, flags, fd, offset);
    return failed(result) ? 0 : result;
  }
  // Maps one page, unlocks it, and grows it: an unlocked mapping stays so under mremap.
  const int64_t seed = sys(SYS_mmap, 0, kPageSize, protection, flags & ~MAP_FIXED, fd, offset);
  if (failed(seed)) return 0;
  sys(SYS_munlock, seed, kPageSize);
  const int moves = MREMAP_MAYMOVE | ((flags & MAP_FIXED) != 0 ? MREMAP_FIXED : 0);
  const int64_t result = sys(SYS_mremap, seed, kPageSize, size, moves, address);
  if (failed(result)) unmap_pages(pages_of(seed, kPageSize));
  return failed(result) ? 0 : result;
}

void unmap_pages(Range pages) {
  if (pages.begin < pages.end) sys(SYS_munmap, pages.begin, pages.size());
}

uint64_t reserve_memory(uint64_t size, int protection, uint64_t address, int extra_flags) {
  return map_pages(address, size, protection,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | extra_flags);
}

void discard_memory(Range pages) {
  // The kernel refuses for a program that has locked its memory.
  if (failed(sys(SYS_madvise, pages.begin, pages.size(), MADV_DONTNEED))) {
    __builtin_memset(pointer_to(pages.begin), 0, pages.size());
  }
}

bool futex_wait(const void* word, uint32_t expected, uint64_t timeout_ns) {
  const timespec timeout = {static_cast<time_t>(timeout_ns / kNsPerSecond),
                            static_cast<int64_t>(timeout_ns % kNsPerSecond)};
  return sys(SYS_futex, word, FUTEX_WAIT, expected, &timeout) != -ETIMEDOUT;
}

void futex_wake_one(const void* word) { sys(SYS_futex, word, FUTEX_WAKE, 1); }

void futex_wake_all(const void* word) { sys(SYS_futex, word, FUTEX_WAKE, INT_MAX); }

uint64_t clock_ns(int clock) {
  timespec time = {};
  sys(SYS_clock_gettime, clock, &time);
  return time.tv_sec * kNsPerSecond + time.tv_nsec;
}

uint64_t block_all_signals() {
  const uint64_t all = ~uint64_t{0};
  uint64_t old = 0;
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
  return old;
}

UniqueFd& UniqueFd::operator=(UniqueFd&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) sys(SYS_close, fd_);
}

int UniqueFd::release() { return std::exchange(fd_, -1); }

bool UniqueFd::read_at(uint64_t offset, void* buffer, size_t size) const {
  return sys(SYS_pread64, fd_, buffer, size, offset) == static_cast<int64_t>(size);
}

}  // namespace perfslice::runtime
