#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace perfslice::model {

// A bump allocator of zeroed memory. It touches none, so a short thread pays only for what it uses.
// A Space that starts at 0 serves to measure sizes.
class Space {
 public:
  explicit Space(uintptr_t begin) : next_(begin) {}

  uintptr_t next() const { return next_; }

  template <typename T>
  T* take(size_t count) {
    const uintptr_t address = (next_ + alignof(T) - 1) & ~(alignof(T) - 1);
    next_ = address + count * sizeof(T);
    return reinterpret_cast<T*>(address);
  }

  // Starts on a cache line.
  template <typename T>
  T* table(size_t count) {
    constexpr uintptr_t kLine = 64;
    next_ = (next_ + kLine - 1) & ~(kLine - 1);
    return take<T>(count);
  }

 private:
  uintptr_t next_;
};

}  // namespace perfslice::model
