#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/code.h"
#include "core/source.h"
#include "store/header.h"
#include "store/marks_chunk.h"
#include "store/rows_chunk.h"
#include "store/trace_chunk.h"
#include "store/vectors_chunk.h"

namespace perfslice {

// Stores runs as a recording. It writes whole chunks, so whatever reached the file can be read.
class RecordingWriter final : public Sink {
 public:
  struct Options {
    std::function<void(std::string_view)> write;
    // Both are optional, and take the path of a mapped file.
    std::function<std::string(const std::string&)> identify;
    std::function<std::vector<Symbol>(const std::string&)> list_symbols;
    // Sources call at least every 250 ms, so no row waits a whole second to be written.
    std::chrono::milliseconds longest_wait{700};
  };

  // Writes nothing until a run begins. Throws Error if the header cannot be stored.
  RecordingWriter(const Header& header, Options options);

  void run_began(int32_t command_pid) override;
  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void tick(uint64_t time_ns) override;
  void code_mapped(const CodeMapping& mapping) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void blocks_counted(const Thread& thread, const BlockVector& vector) override;
  void idle() override;
  void run_ended(const Outcome& outcome) override;
  void end() override;

  uint64_t bytes() const { return bytes_; }

 private:
  bool holds_calls() const { return !rows_.empty() || !marks_.empty(); }
  void make_room(size_t snapshots);
  void write_rows();
  void write_chunk(std::string_view type, std::string_view payload);

  Options options_;
  const std::string header_;
  const bool has_ticks_;
  RowsEncoder rows_;
  MarksEncoder marks_;
  VectorsEncoder vectors_;
  std::optional<TraceEncoder> trace_;  // For a trace, this is the next sink, and there are no rows.
  std::chrono::steady_clock::time_point due_;
  std::set<std::pair<std::string, std::string>> listed_binaries_;
  uint64_t chunks_ = 0;
  uint64_t bytes_ = 0;
  bool in_run_ = false;
};

}  // namespace perfslice
