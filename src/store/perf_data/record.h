#pragma once

#include <zstd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/bytes.h"

namespace perfslice {

inline constexpr size_t kRecordHeaderBytes = 8;

struct PerfRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  ByteReader body;  // Valid until the next record is read.

  // The size of the whole record that starts with `header`. Throws Malformed.
  static size_t size_in(std::string_view header, bool swapped) {
    const size_t size = ByteReader(header.substr(6), swapped).u16();
    if (size < kRecordHeaderBytes) throw Malformed("a record is shorter than its header");
    return size;
  }

  static PerfRecord of(std::string_view bytes, bool swapped) {
    ByteReader reader(bytes, swapped);
    const uint32_t type = reader.u32();
    const uint16_t misc = reader.u16();
    reader.u16();
    return {type, misc, reader};
  }
};

// The types of record that perf adds to the kernel's.
enum PerfToolRecord : uint8_t {
  kRecordAttribute = 64,
  kRecordTracingData = 66,
  kRecordBuildId = 67,
  kRecordFinishedRound = 68,
  kRecordAuxTrace = 71,
  kRecordThreadMap = 73,
  kRecordStatConfig = 75,
  kRecordStat = 76,
  kRecordStatRound = 77,
  kRecordEventUpdate = 78,
  kRecordFeature = 80,
  kRecordCompressed = 81,
  kRecordCompressed2 = 83,
};

// Extracts the records inside COMPRESSED records. Those form one zstd stream, and an inner record
// may span two of them.
class Unpacker {
 public:
  // `packed` is borrowed until next() returns nullopt.
  void feed(std::string_view packed) { packed_ = {packed.data(), packed.size(), 0}; }
  // Returns nullopt if more input is needed. Throws Malformed.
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
