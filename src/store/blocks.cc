#include "store/blocks.h"

#include <bit>

#include "core/error.h"
#include "store/chunk.h"

namespace perfslice {
namespace {

// These loops are free functions so that no member can alias their output, and they vectorise.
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

void BlockWriter::put(std::string& out, std::span<const std::string_view> parts) {
  constexpr int kLevel = 1;
  constexpr size_t kShortestOwnTables = 256;
  constexpr size_t kPartOverhead = 16;
  size_t size = 0;
  for (const std::string_view part : parts) size += part.size();
  frame_.resize(std::max(frame_.size(), ZSTD_compressBound(size) + kPartOverhead * parts.size()));

  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setPledgedSrcSize(context_.get(), size);
  ZSTD_outBuffer frame{frame_.data(), frame_.size(), 0};
  const auto compress = [&](std::string_view bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    const size_t result = ZSTD_compressStream2(context_.get(), &frame, &input, directive);
    if (ZSTD_isError(result) != 0) throw Error(std::string("zstd: ") + ZSTD_getErrorName(result));
  };
  for (const std::string_view part : parts) {
    compress(part, part.size() < kShortestOwnTables ? ZSTD_e_continue : ZSTD_e_flush);
  }
  compress({}, ZSTD_e_end);
  put_varint(out, size);
  put_text(out, {frame_.data(), frame.pos});
}

ByteReader BlockReader::read(ByteReader& from) {
  const size_t size = within(from.varint(), kLargestChunk, "the size of a block");
  const std::string_view frame = from.text();
  if (ZSTD_getFrameContentSize(frame.data(), frame.size()) != size) {
    throw Malformed("a block has two sizes");
  }
  bytes_.resize(std::max(bytes_.size(), size));
  if (ZSTD_decompressDCtx(context_.get(), bytes_.data(), size, frame.data(), frame.size()) !=
      size) {
    throw Malformed("a block cannot be decompressed");
  }
  return ByteReader(std::string_view(bytes_.data(), size));
}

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
