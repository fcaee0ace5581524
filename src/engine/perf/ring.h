#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace perfslice {

// The reading end of a perf_event ring. It borrows the mapping, which starts with the control page.
class Ring {
 public:
  explicit Ring(std::span<std::byte> mapping) : mapping_(mapping) {}

  // Appends all unread records to `words`, in one piece, and gives their room back to the kernel.
  // Returns how many bytes of the ring were free.
  size_t drain(std::vector<uint64_t>& words);

 private:
  std::span<std::byte> mapping_;
};

struct Record {
  uint32_t type = 0;
  std::span<const uint64_t> body;
};

// Takes the first record off `words`; nothing if there is no whole one.
std::optional<Record> take_record(std::span<const uint64_t>& words);

}  // namespace perfslice
