#pragma once

#include <string>

#include "core/byte_source.h"
#include "os/descriptor.h"

namespace perfslice {

class InputFile final : public ByteSource {
 public:
  // "-" is stdin. Throws Error if the file cannot be opened, or is a directory or a terminal.
  explicit InputFile(const std::string& path);

  size_t read(std::span<char> into) override;
  std::optional<uint64_t> size() const override { return size_; }
  void seek(uint64_t offset) override;

  const std::string& name() const { return name_; }  // For messages.
  int descriptor() const { return fd_; }

 private:
  std::string name_;
  Descriptor owned_;
  int fd_;
  std::optional<uint64_t> size_;
};

}  // namespace perfslice
