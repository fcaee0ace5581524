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

// A log of the code mapped in this address space, each entry a wire::MappingHeader and a path. A
// thread sends the tool the new entries before any address. Write under the runtime lock.
class CodeLog {
 public:
  constexpr CodeLog() = default;

  // It takes a small part of `memory_limit`. Returns false if the kernel refuses.
  bool start(uint64_t memory_limit);
  void unmap() { own_memory.cut(memory_, 0); }

  // These do nothing unless the tool wants addresses.
  void add_file(Range memory, int fd, uint64_t offset);
  void add(Range memory, std::string_view path, uint64_t offset = 0);
  // Logs that any file mapped there has gone.
  void remove(Range memory);

  std::span<const uint64_t> words() const {
    return {words_.data(), size_.load(std::memory_order_acquire)};
  }
  // Once it has, addresses must not be reported, as the tool could put them in the wrong file.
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
