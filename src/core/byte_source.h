#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace perfslice {

// A file or a pipe that is being read. Failures throw Error.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Returns the number of bytes read; 0 only at the end of the input.
  virtual size_t read(std::span<char> into) = 0;
  // nullopt for a pipe, which also cannot seek.
  virtual std::optional<uint64_t> size() const = 0;
  virtual void seek(uint64_t offset) = 0;
};

}  // namespace perfslice
