#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace perfslice {

// Owns a readable, writable, shared mapping.
class Mapping {
 public:
  Mapping() = default;
  // Empty, with errno set, if the kernel refuses.
  Mapping(int fd, size_t size, size_t offset = 0);
  // A new System V segment, which lasts as long as anyone has it attached. `id` is for shmat.
  static Mapping of_new_segment(size_t size, int& id);
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  explicit operator bool() const { return !bytes_.empty(); }
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace perfslice
