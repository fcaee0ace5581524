#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/support/address.h"

namespace perfslice::runtime {

// What has been mapped for execution in this address space, as wire::MappingHeader and path after
// one another. Each thread passes it on before its addresses. Write under the engine lock.
class CodeLog {
 public:
  constexpr CodeLog() = default;

  // These do nothing unless the tool wants addresses.
  void add_file(Range memory, int fd, uint64_t offset);
  void add(Range memory, std::string_view path, uint64_t offset = 0);
  // Says that any file there has gone.
  void remove(Range memory);

  std::span<const uint64_t> words() const {
    return {words_.data(), size_.load(std::memory_order_acquire)};
  }
  // Then addresses could be taken for those of the wrong file.
  bool overflowed() const { return overflowed_.load(std::memory_order_relaxed); }

 private:
  std::array<uint64_t, size_t{1} << 17> words_ = {};
  std::atomic<size_t> size_ = 0;
  std::atomic<bool> overflowed_ = false;
};

extern constinit CodeLog code_log;

}  // namespace perfslice::runtime
