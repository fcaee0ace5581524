#include "store/buffered_source.h"

#include <algorithm>

namespace perfslice {
namespace {

// Small enough to stay in the cache between the read and its use.
constexpr size_t kPiece = size_t{128} << 10;

}  // namespace

void BufferedSource::fill(size_t count) {
  if (begin_ != 0) std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
  end_ -= begin_;
  begin_ = 0;
  while (end_ < count) {
    buffer_.resize(std::max(buffer_.size(), end_ + kPiece));
    const size_t length = source_->read({&buffer_[end_], kPiece});
    if (length == 0) return;
    end_ += length;
  }
}

bool BufferedSource::skip(uint64_t count) {
  while (count != 0) {
    const size_t skipped = take(std::min<uint64_t>(count, kPiece)).size();
    if (skipped == 0) return false;
    count -= skipped;
  }
  return true;
}

void BufferedSource::seek(uint64_t offset) {
  if (offset >= offset_ && offset - offset_ <= end_ - begin_) {
    begin_ += offset - offset_;
  } else {
    source_->seek(offset);
    begin_ = end_ = 0;
  }
  offset_ = offset;
}

}  // namespace perfslice
