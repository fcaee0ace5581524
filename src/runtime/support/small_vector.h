#pragma once

#include <array>
#include <cstddef>

namespace perfslice::runtime {

// A vector without a heap. The owner checks room() first.
template <typename T, size_t kCapacity>
class SmallVector {
 public:
  constexpr SmallVector() {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t room() const { return kCapacity - size_; }

  T* begin() { return items_.data(); }
  T* end() { return begin() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return begin() + size_; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }

  T& push_back(const T& item) { return items_[size_++] = item; }
  T pop_back() { return items_[--size_]; }
  // Items that this adds have any value.
  void resize(size_t size) { size_ = size; }
  void clear() { size_ = 0; }

 private:
  size_t size_ = 0;
  union {
    char unused_ = 0;  // So that making a vector does not write all of it.
    std::array<T, kCapacity> items_;
  };
};

}  // namespace perfslice::runtime
