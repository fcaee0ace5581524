#include "output/text_buffer.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace perfslice {
namespace {

constexpr std::array<uint64_t, 10> kPowersOfTen = {
    1, 10, 100, 1000, 10'000, 100'000, 1'000'000, 10'000'000, 100'000'000, 1'000'000'000};

}  // namespace

TextBuffer::TextBuffer(Writer writer) : writer_(std::move(writer)), bytes_(4096) {}

template <typename... Arguments>
void TextBuffer::put_chars(Arguments... arguments) {
  constexpr size_t kLongest = 32;
  char* start = room(kLongest);
  size_ += static_cast<size_t>(std::to_chars(start, start + kLongest, arguments...).ptr - start);
}

void TextBuffer::put_signed(int64_t value) { put_chars(value); }

void TextBuffer::put_address(uint64_t value) {
  put("0x");
  put_chars(value, 16);
}

void TextBuffer::put_real(double value) {
  constexpr double kLargestExact = 1e15;
  if (std::abs(value) < kLargestExact && value == std::trunc(value)) {
    return put_chars(static_cast<int64_t>(value));
  }
  put_chars(value, std::chars_format::general, 10);
}

void TextBuffer::put_scaled(uint64_t value, int decimals) {
  const uint64_t one = kPowersOfTen[static_cast<size_t>(decimals)];
  put_integer(value / one);
  // Adding `one` keeps the fraction's leading zeros; its 1 is then overwritten by the point.
  const size_t point = size_;
  put_integer(value % one + one);
  bytes_[point] = '.';
}

// Integers print several times faster than doubles, and a row may hold many ratios.
void TextBuffer::put_fixed(double value, int decimals) {
  const double scaled = value * static_cast<double>(kPowersOfTen[static_cast<size_t>(decimals)]);
  if (scaled < 1e15) {
    put_scaled(static_cast<uint64_t>(std::llrint(scaled)), decimals);
  } else {
    put(fmt::format("{:.{}f}", value, decimals));
  }
}

void TextBuffer::align_right(size_t mark, size_t width) {
  const size_t length = size_ - mark;
  if (length >= width) return;
  room(width - length);
  std::memmove(&bytes_[mark + width - length], &bytes_[mark], length);
  std::memset(&bytes_[mark], ' ', width - length);
  size_ = mark + width;
}

void TextBuffer::align_left(size_t mark, size_t width) {
  const size_t length = size_ - mark;
  if (length >= width) return;
  std::memset(room(width - length), ' ', width - length);
  size_ = mark + width;
}

void TextBuffer::flush() {
  if (size_ != 0) writer_(since(0));
  size_ = 0;
}

void TextBuffer::grow(size_t size) { bytes_.resize(2 * (size_ + size)); }

}  // namespace perfslice
