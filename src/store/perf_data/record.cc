#include "store/perf_data/record.h"

namespace perfslice {

bool Unpacker::unpack_more() {
  // Twice the largest record.
  constexpr size_t kRoom = size_t{128} << 10;
  if (packed_.pos == packed_.size && !context_holds_more_) return false;
  if (!context_) context_.reset(ZSTD_createDCtx());
  bytes_.erase(0, begin_);
  bytes_.resize(kRoom);
  ZSTD_outBuffer out = {bytes_.data(), bytes_.size(), end_ - begin_};
  if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &out, &packed_)) != 0) {
    throw Malformed("a record cannot be decompressed");
  }
  begin_ = 0;
  end_ = out.pos;
  context_holds_more_ = out.pos == out.size;
  return true;
}

std::optional<PerfRecord> Unpacker::next(bool swapped) {
  do {
    const std::string_view bytes(bytes_.data() + begin_, end_ - begin_);
    if (bytes.size() < kRecordHeaderBytes) continue;
    const size_t size = PerfRecord::size_in(bytes, swapped);
    if (bytes.size() < size) continue;
    begin_ += size;
    return PerfRecord::of(bytes.substr(0, size), swapped);
  } while (unpack_more());
  return std::nullopt;
}

}  // namespace perfslice
