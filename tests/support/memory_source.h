#pragma once

#include <algorithm>
#include <string_view>

#include "core/byte_source.h"

namespace perfslice::test {

// Borrowed bytes as a file, or as a pipe that gives them a few at a time.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes, bool is_pipe = false)
      : bytes_(bytes), is_pipe_(is_pipe) {}

  size_t read(std::span<char> into) override {
    const size_t most = is_pipe_ ? std::min<size_t>(into.size(), 61) : into.size();
    const size_t length = bytes_.copy(into.data(), most, offset_);
    offset_ += length;
    return length;
  }
  std::optional<uint64_t> size() const override {
    return is_pipe_ ? std::nullopt : std::optional(bytes_.size());
  }
  void seek(uint64_t offset) override { offset_ = std::min<uint64_t>(offset, bytes_.size()); }

 private:
  std::string_view bytes_;
  bool is_pipe_;
  size_t offset_ = 0;
};

}  // namespace perfslice::test
