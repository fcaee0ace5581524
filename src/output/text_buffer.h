#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

namespace perfslice {

// Buffers text, and passes it to the writer in large pieces of whole rows. It ignores the locale.
class TextBuffer {
 public:
  using Writer = std::function<void(std::string_view)>;

  explicit TextBuffer(Writer writer);
  TextBuffer(const TextBuffer&) = delete;
  TextBuffer& operator=(const TextBuffer&) = delete;

  void put(char letter) {
    *room(1) = letter;
    ++size_;
  }
  void put(std::string_view text) {
    if (text.empty()) return;
    std::memcpy(room(text.size()), text.data(), text.size());
    size_ += text.size();
  }
  void put_integer(uint64_t value) {
    char* start = room(kLongestInteger);
    size_ += static_cast<size_t>(std::to_chars(start, start + kLongestInteger, value).ptr - start);
  }
  void put_signed(int64_t value);
  void put_address(uint64_t value);  // "0x401000".
  // A finite value, to 10 significant digits.
  void put_real(double value);
  // `value` / 10^decimals, exactly.
  void put_scaled(uint64_t value, int decimals);
  // A finite value that is not negative, with up to 9 decimals.
  void put_fixed(double value, int decimals);

  // A position in the current row. The align functions pad the text written since then to `width`.
  size_t mark() const { return size_; }
  void align_right(size_t mark, size_t width);
  void align_left(size_t mark, size_t width);
  std::string_view since(size_t mark) const { return {bytes_.data() + mark, size_ - mark}; }
  void rewind(size_t mark) { size_ = mark; }

  void end_row() {
    if (size_ >= kFlushSize) flush();
  }
  void flush();

 private:
  static constexpr size_t kLongestInteger = 20;
  static constexpr size_t kFlushSize = size_t{64} << 10;

  char* room(size_t size) {
    if (size_ + size > bytes_.size()) [[unlikely]] {
      grow(size);
    }
    return bytes_.data() + size_;
  }
  template <typename... Arguments>
  void put_chars(Arguments... arguments);
  void grow(size_t size);

  Writer writer_;
  std::vector<char> bytes_;
  size_t size_ = 0;
};

}  // namespace perfslice
