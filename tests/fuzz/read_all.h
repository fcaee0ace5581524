#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace perfslice::test {

inline std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Reports on a file, with a query and a format that follow from its bytes. It may refuse the file,
// but anything other than an Error escapes.
void read_all(std::string_view file);

}  // namespace perfslice::test
