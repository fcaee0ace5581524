// The runtime's own system calls. It calls nothing in libc, whose thread-local storage and vector
// registers belong to the program.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/support/address.h"

namespace perfslice::runtime {

struct Syscall {
  uint64_t number = 0;
  std::array<uint64_t, 6> args = {};
};

extern "C" int64_t perfslice_own_syscall(const Syscall* call);

template <typename T>
uint64_t as_word(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return address_of(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

template <typename... Args>
Syscall make_syscall(uint64_t number, Args... args) {
  return {number, {as_word(args)...}};
}

// Returns the kernel's result: a negated errno on failure.
template <typename... Args>
int64_t sys(uint64_t number, Args... args) {
  const Syscall call = make_syscall(number, args...);
  return perfslice_own_syscall(&call);
}

constexpr bool failed(int64_t result) { return result < 0 && result > -4096; }

// The program has called mlockall(MCL_FUTURE), which is not meant for our mappings.
extern constinit std::atomic<bool> future_memory_is_locked;

// mmap, for memory of our own. Returns 0 if the kernel refuses.
uint64_t map_pages(uint64_t address, uint64_t size, int protection, int flags, int fd = -1,
                   uint64_t offset = 0);
void unmap_pages(Range pages);

// Private zeroed memory that costs nothing until it is touched; 0 if the kernel refuses.
uint64_t reserve_memory(uint64_t size, int protection, uint64_t address = 0, int extra_flags = 0);

// Makes the pages zero again and gives them back to the kernel.
void discard_memory(Range pages);

// These work between processes too. A wait may end early; it returns false if its time ran out.
bool futex_wait(const void* word, uint32_t expected, uint64_t timeout_ns);
void futex_wake_one(const void* word);
void futex_wake_all(const void* word);

uint64_t clock_ns(int clock);

// Returns the previous signal mask.
uint64_t block_all_signals();

// Owns a descriptor.
class UniqueFd {
 public:
  UniqueFd() = default;
  // Keeps a failed system call's result as the error.
  explicit UniqueFd(int64_t result) : fd_(static_cast<int>(result)) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept;
  ~UniqueFd();

  explicit operator bool() const { return fd_ >= 0; }
  int fd() const { return fd_; }
  int error() const { return -fd_; }
  int release();

  // Whether all `size` bytes were there.
  bool read_at(uint64_t offset, void* buffer, size_t size) const;

 private:
  int fd_ = -1;
};

}  // namespace perfslice::runtime
