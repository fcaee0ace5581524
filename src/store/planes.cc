#include "store/planes.h"

#include <bit>

namespace perfslice {
namespace {

// Free of the members' aliasing, these loops are vectorised.
void extract_plane(const uint64_t* values, size_t size, uint64_t base, size_t plane, char* out) {
  for (size_t at = 0; at < size; ++at)
    out[at] = static_cast<char>((values[at] - base) >> 8 * plane);
}

void add_plane(std::string_view bytes, size_t plane, uint64_t* values) {
  for (size_t at = 0; at < bytes.size(); ++at) {
    values[at] += uint64_t{static_cast<uint8_t>(bytes[at])} << 8 * plane;
  }
}

}  // namespace

void PlaneWriter::put(std::string& out, std::span<const Series> all, BlockWriter& blocks) {
  bytes_.clear();
  std::vector<size_t> ends;
  for (const Series& series : all) {
    uint64_t low = series.empty() ? 0 : series[0];
    uint64_t high = low;
    for (const uint64_t value : series) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    const size_t planes = (std::bit_width(high - low) + 7) / 8;
    put_varint(bytes_, low);
    put_varint(bytes_, planes);
    for (size_t plane = 0; plane < planes; ++plane) {
      const size_t start = bytes_.size();
      bytes_.resize(start + series.size());
      extract_plane(series.data(), series.size(), low, plane, &bytes_[start]);
      ends.push_back(bytes_.size());
    }
  }
  ends.push_back(bytes_.size());

  std::vector<std::string_view> parts;
  size_t start = 0;
  for (const size_t end : ends) {
    parts.emplace_back(bytes_.data() + start, end - start);
    start = end;
  }
  blocks.put(out, parts);
}

void read_series(ByteReader& from, size_t size, Series& series) {
  series.assign(size, from.varint());
  const size_t planes = within(from.varint(), sizeof(uint64_t), "the width of a series");
  for (size_t plane = 0; plane < planes; ++plane) add_plane(from.bytes(size), plane, series.data());
}

}  // namespace perfslice
