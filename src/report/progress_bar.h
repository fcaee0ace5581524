#pragma once

#include <cstdint>

#include "core/byte_source.h"

namespace perfslice {

// Wraps a ByteSource, and shows a bar on stderr once reading has taken a while.
class ProgressBar final : public ByteSource {
 public:
  explicit ProgressBar(ByteSource& source) : source_(source) {}
  ~ProgressBar() override { stop(); }

  // It does nothing unless stderr is a terminal.
  void start();
  // Wipes the bar.
  void stop();

  size_t read(std::span<char> into) override;
  std::optional<uint64_t> size() const override { return source_.size(); }
  void seek(uint64_t offset) override;

 private:
  void draw(uint64_t now_ns);

  ByteSource& source_;
  uint64_t offset_ = 0;
  uint64_t start_ns_ = 0;
  uint64_t due_ns_ = UINT64_MAX;
  size_t drawn_ = 0;
};

}  // namespace perfslice
