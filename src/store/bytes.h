#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace perfslice {

// Thrown for input that violates its format. Readers turn it into an Error that says where.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Thrown for input that a newer perfslice may have written, and that cannot be skipped.
class TooNew : public Malformed {
 public:
  using Malformed::Malformed;
};

// Returns `value`, or throws Malformed if it exceeds `limit`. Call it before allocating.
size_t within(uint64_t value, uint64_t limit, const char* what);

// Reads from memory, and throws Malformed rather than read past the end.
class ByteReader {
 public:
  // `swapped`: fixed-width numbers are big-endian.
  explicit ByteReader(std::string_view bytes, bool swapped = false)
      : rest_(bytes), swapped_(swapped) {}

  bool empty() const { return rest_.empty(); }
  size_t size() const { return rest_.size(); }
  bool swapped() const { return swapped_; }

  std::string_view bytes(uint64_t count) {
    if (count > rest_.size()) ran_out();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  ByteReader part(uint64_t count) { return ByteReader(bytes(count), swapped_); }
  std::string_view rest() { return bytes(size()); }

  uint8_t u8() { return load<uint8_t>(); }
  uint16_t u16() { return swapped_ ? __builtin_bswap16(load<uint16_t>()) : load<uint16_t>(); }
  uint32_t u32() { return swapped_ ? __builtin_bswap32(load<uint32_t>()) : load<uint32_t>(); }
  uint64_t u64() { return swapped_ ? __builtin_bswap64(load<uint64_t>()) : load<uint64_t>(); }
  int32_t i32() { return static_cast<int32_t>(u32()); }

  uint64_t varint() {
    return !empty() && static_cast<int8_t>(rest_[0]) >= 0 ? u8() : long_varint();
  }
  uint64_t difference(uint64_t earlier) {
    const uint64_t folded = varint();
    return earlier + ((folded >> 1) ^ -(folded & 1));
  }
  int32_t id() { return static_cast<int32_t>(varint() - 1); }  // A pid, tid or CPU; or -1.
  std::string_view text() { return bytes(varint()); }

 private:
  [[noreturn]] static void ran_out();
  uint64_t long_varint();

  template <typename Number>
  Number load() {
    Number number;
    std::memcpy(&number, bytes(sizeof number).data(), sizeof number);
    return number;
  }

  std::string_view rest_;
  bool swapped_;
};

// Each appends what the ByteReader function of the same name reads.
void put_u32(std::string& out, uint32_t value);
void put_u64(std::string& out, uint64_t value);
void put_varint(std::string& out, uint64_t value);
void put_difference(std::string& out, uint64_t value, uint64_t earlier);
void put_id(std::string& out, int32_t id);
void put_text(std::string& out, std::string_view text);

}  // namespace perfslice
