#include "store/chunk.h"

#include <xxhash.h>

#include "store/bytes.h"

namespace perfslice {
namespace {

constexpr size_t kCheckedBytes = 16;
constexpr size_t kFrameBytes = kCheckedBytes + 4;

// The frame has its own checksum, so that a damaged length is not mistaken for a truncated file.
uint32_t frame_check(std::string_view frame, uint64_t index) {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(frame.data(), kCheckedBytes, index));
}

}  // namespace

std::string file_signature() {
  std::string signature(kRecordingMagic);
  put_u32(signature, kFormatVersion);
  return signature;
}

std::string framed(std::string_view type, std::string_view payload, uint64_t index) {
  std::string chunk(type);
  put_u32(chunk, static_cast<uint32_t>(payload.size()));
  put_u64(chunk, XXH3_64bits(payload.data(), payload.size()));
  put_u32(chunk, frame_check(chunk, index));
  return chunk += payload;
}

std::optional<Chunk> read_chunk(BufferedSource& source, uint64_t index) {
  const std::string_view frame = source.take(kFrameBytes);
  if (frame.size() < kFrameBytes) return std::nullopt;
  ByteReader fields(frame);
  Chunk chunk{std::string(fields.bytes(4))};
  const uint32_t length = fields.u32();
  const uint64_t checksum = fields.u64();
  if (fields.u32() != frame_check(frame, index)) throw Malformed("its frame fails its checksum");

  chunk.payload = source.take(within(length, kLargestChunk, "its length"));
  if (chunk.payload.size() < length) return std::nullopt;
  if (XXH3_64bits(chunk.payload.data(), length) != checksum) {
    throw Malformed("it fails its checksum");
  }
  return chunk;
}

}  // namespace perfslice
