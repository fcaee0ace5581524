#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace perfslice::runtime {

struct Hex {
  uint64_t value;
};

// A terminated string of fixed capacity; what does not fit is cut off.
template <size_t kCapacity>
class Text {
 public:
  template <typename... Parts>
  explicit Text(const Parts&... parts) {
    bytes_[0] = '\0';
    (append(parts), ...);
  }

  const char* c_str() const { return bytes_.data(); }
  std::string_view view() const { return {bytes_.data(), size_}; }

  void append(std::string_view text) {
    const size_t size = std::min(text.size(), kCapacity - 1 - size_);
    std::copy_n(text.data(), size, &bytes_[size_]);
    size_ += size;
    bytes_[size_] = '\0';
  }
  void append(int64_t number) { append_number(number, 10); }
  void append(Hex number) {
    append("0x");
    append_number(number.value, 16);
  }

 private:
  template <typename Number>
  void append_number(Number number, int base) {
    std::array<char, 24> digits;
    append({digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr});
  }

  std::array<char, kCapacity> bytes_;
  size_t size_ = 0;
};

using Message = Text<256>;
using PathText = Text<4096 + 32>;

// Copies as much as fits, and terminates it.
template <size_t kSize>
void assign(std::array<char, kSize>& field, std::string_view text) {
  field = {};
  std::copy_n(text.data(), std::min(text.size(), kSize - 1), field.data());
}

// What follows the last slash.
inline std::string_view base_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

}  // namespace perfslice::runtime
