#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

namespace perfslice {

// The parts of a packet, in turn. The program could have overwritten it, so what is missing reads
// as zeros, or as fewer elements.
class PacketFields {
 public:
  explicit PacketFields(std::span<const std::byte> bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  template <typename T>
  T take() {
    T value = {};
    if (rest_.size() >= sizeof value) std::memcpy(&value, rest_.data(), sizeof value);
    rest_ = rest_.subspan(std::min(sizeof value, rest_.size()));
    return value;
  }

  // Appends at most `count`.
  template <typename Container>
  void take_into(Container& elements, size_t count = ~size_t{0}) {
    constexpr size_t kSize = sizeof(typename Container::value_type);
    count = std::min(count, rest_.size() / kSize);
    if (count == 0) return;
    elements.resize(elements.size() + count);
    std::memcpy(&elements[elements.size() - count], rest_.data(), count * kSize);
    rest_ = rest_.subspan(count * kSize);
  }

 private:
  std::span<const std::byte> rest_;
};

}  // namespace perfslice
