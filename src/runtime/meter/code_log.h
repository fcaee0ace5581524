#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/support/address.h"
#include "runtime/support/own_memory.h"

namespace perfslice::runtime {

// What has been mapped for execution in this address space, as wire::MappingHeader and path after
// one another. Each thread passes it on before its addresses. Write under the runtime lock.
class CodeLog {
 public:
  constexpr CodeLog() = default;

  // It takes a small part of `memory_limit`. Returns false if the kernel refuses.
  bool start(uint64_t memory_limit);
  void unmap() { own_memory.cut(memory_, 0); }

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
  struct MappedFile {
    Range range;
    MappedFile* left;
    MappedFile* right;
  };

  void append(Range memory, std::string_view path, uint64_t offset);
  void overflow();

  OwnRange memory_;
  std::span<uint64_t> words_;
  // Where the log has files now, so that anonymous code can come and go without an entry.
  RangeTree<MappedFile> files_;
  NodePool<MappedFile> pool_;
  Arena arena_;
  std::atomic<size_t> size_ = 0;
  std::atomic<bool> overflowed_ = false;
};

extern constinit CodeLog code_log;

}  // namespace perfslice::runtime
