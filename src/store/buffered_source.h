#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/byte_source.h"

namespace perfslice {

// Buffers a ByteSource, to give its bytes in contiguous pieces. A view lasts until the next call.
class BufferedSource {
 public:
  explicit BufferedSource(ByteSource& source) : source_(&source) {}

  // The next `count` bytes; fewer only at the end. Memory grows only with the bytes really read.
  std::string_view peek(size_t count) {
    if (end_ - begin_ < count) fill(count);
    return {buffer_.data() + begin_, std::min(count, end_ - begin_)};
  }
  std::string_view take(size_t count) {
    const std::string_view bytes = peek(count);
    begin_ += bytes.size();
    offset_ += bytes.size();
    return bytes;
  }
  // Returns false if the input ended first.
  bool skip(uint64_t count);
  void seek(uint64_t offset);

  uint64_t offset() const { return offset_; }
  std::optional<uint64_t> size() const { return source_->size(); }

 private:
  void fill(size_t count);

  ByteSource* source_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t offset_ = 0;
};

}  // namespace perfslice
