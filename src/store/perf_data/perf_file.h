#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "store/buffered_source.h"
#include "store/perf_data/preamble.h"
#include "store/perf_data/record.h"

namespace perfslice {

// Reads perf.data's records in file order, whatever its form, byte order or compression.
class PerfFile {
 public:
  // `source` is at the magic. Throws Malformed, or an Error that uses `name` if the file is
  // truncated before its data or cannot be read from a pipe.
  PerfFile(BufferedSource source, const std::string& name);

  // One of the files of `perf record --threads` beside `main`, which hold only records.
  PerfFile(BufferedSource source, const PerfFile& main)
      : source_(std::move(source)), swapped_(main.swapped_) {}

  const Preamble& preamble() const { return preamble_; }

  // Returns nullopt at the end. Throws Malformed.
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

  BufferedSource source_;
  bool swapped_ = false;
  Preamble preamble_;
  std::optional<uint64_t> data_end_;
  uint64_t record_offset_ = 0;
  bool incomplete_ = false;
  bool ended_ = false;
  std::optional<PerfRecord> held_;  // The first record after a pipe's preamble.
  Unpacker unpacker_;
};

}  // namespace perfslice
