#pragma once

#include <zstd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/perf_data/record.h"

namespace perfslice {

// The records within compressed ones. Those are all one zstd stream, and a record may span two.
class Unpacker {
 public:
  // `packed` is borrowed until next() gives nothing.
  void feed(std::string_view packed) { packed_ = {packed.data(), packed.size(), 0}; }
  // Nothing if more must be fed. Throws Malformed.
  std::optional<PerfRecord> next(bool swapped);
  bool is_within_record() const { return begin_ != end_; }

 private:
  bool unpack_more();

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{nullptr, ZSTD_freeDCtx};
  ZSTD_inBuffer packed_{};
  bool context_holds_more_ = false;
  std::string bytes_;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace perfslice
