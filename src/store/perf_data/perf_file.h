#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "store/buffered_source.h"
#include "store/perf_data/preamble.h"

namespace perfslice {

struct PerfRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  ByteReader body;  // Lasts until the next record is read.
};

// The records of perf.data, in the order of the file, whatever its form, byte order or compression.
class PerfFile {
 public:
  // `source` is at the magic. Throws Malformed, or Error if it is cut before its data or cannot be
  // read from a pipe; `name` is for those.
  PerfFile(BufferedSource source, const std::string& name);

  const Preamble& preamble() const { return preamble_; }

  // Nothing at the end. Throws Malformed.
  std::optional<PerfRecord> next();

  // Whether the data has ended early, or perf never wrote its size.
  bool incomplete() const { return incomplete_; }
  uint64_t offset() const { return record_offset_; }

 private:
  struct Section {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  void read_file_header(const std::string& name);
  void read_events(const Section& attributes, uint64_t entry_size, const std::string& name);
  void read_features(const std::string& bitmap);
  std::optional<std::string> read_section(const Section& section, size_t limit, const char* what);
  void read_pipe_preamble();
  void absorb(PerfRecord record);

  std::optional<PerfRecord> next_stored();
  std::optional<PerfRecord> next_unpacked();
  bool unpack_more();
  PerfRecord record_of(std::string_view bytes) const;
  size_t record_size(std::string_view header) const;

  BufferedSource source_;
  bool swapped_ = false;
  Preamble preamble_;
  std::optional<uint64_t> data_end_;
  uint64_t record_offset_ = 0;
  bool incomplete_ = false;
  bool ended_ = false;
  std::optional<PerfRecord> held_;  // The first after a pipe's preamble.

  // All compressed records are one zstd stream, and a record within may span two of them.
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> unpacker_{nullptr, ZSTD_freeDCtx};
  ZSTD_inBuffer packed_{};
  bool unpacker_holds_more_ = false;
  std::string unpacked_;
  size_t unpacked_begin_ = 0;
  size_t unpacked_end_ = 0;
};

// The types of record that perf adds to the kernel's.
enum PerfToolRecord : uint8_t {
  kRecordAttribute = 64,
  kRecordTracingData = 66,
  kRecordBuildId = 67,
  kRecordFinishedRound = 68,
  kRecordAuxTrace = 71,
  kRecordEventUpdate = 78,
  kRecordFeature = 80,
  kRecordCompressed = 81,
  kRecordCompressed2 = 83,
};

}  // namespace perfslice
