#include "store/blocks.h"

#include "core/error.h"
#include "store/chunk.h"

namespace perfslice {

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

}  // namespace perfslice
