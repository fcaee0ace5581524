#include "store/bytes.h"

#include <fmt/core.h>

#include <bit>

namespace perfslice {

static_assert(std::endian::native == std::endian::little);

size_t within(uint64_t value, uint64_t limit, const char* what) {
  if (value <= limit) return value;
  throw Malformed(fmt::format("{} is {}, and the limit is {}", what, value, limit));
}

void ByteReader::ran_out() { throw Malformed("it is shorter than its contents"); }

uint64_t ByteReader::long_varint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = u8();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed("a number has more than 64 bits");
}

void put_u32(std::string& out, uint32_t value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_u64(std::string& out, uint64_t value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void put_varint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void put_difference(std::string& out, uint64_t value, uint64_t earlier) {
  const uint64_t difference = value - earlier;
  put_varint(out, (difference << 1) ^ -(difference >> 63));
}

void put_id(std::string& out, int32_t id) { put_varint(out, static_cast<uint32_t>(id) + 1U); }

void put_text(std::string& out, std::string_view text) {
  put_varint(out, text.size());
  out += text;
}

}  // namespace perfslice
