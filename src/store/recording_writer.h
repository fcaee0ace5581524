#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/code.h"
#include "core/source.h"
#include "store/header.h"
#include "store/marks_chunk.h"
#include "store/profile_chunks.h"
#include "store/rows_chunk.h"
#include "store/trace_chunk.h"
#include "store/vectors_chunk.h"

namespace perfslice {

// Stores runs as a recording. It writes whole chunks, so whatever reached the file can be read.
class RecordingWriter final : public Sink {
 public:
  struct Options {
    std::function<void(std::string_view)> write;
    // Optional. Gives the symbols that the rows so far need, and that it has not given before.
    std::function<std::vector<SymbolTable>()> take_symbols;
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
  void profiled(const Thread& thread, RowProfile profile) override;
  void stack_sampled(const Thread& thread, std::span<const uint64_t> chain) override;
  void idle() override;
  void run_ended(const Outcome& outcome) override;
  void end() override;

  uint64_t bytes() const { return bytes_; }

 private:
  bool holds_calls() const { return !rows_.empty() || !marks_.empty(); }
  void make_room(size_t snapshots);
  void write_rows();
  void write_profiles();
  void write_chunk(std::string_view type, std::string_view payload);

  Options options_;
  const std::string header_;
  const bool has_ticks_;
  RowsEncoder rows_;
  MarksEncoder marks_;
  VectorsEncoder vectors_;
  ProfileEncoder profiles_;
  ChainsEncoder chains_;
  std::optional<TraceEncoder> trace_;  // For a trace, this is the next sink, and there are no rows.
  std::chrono::steady_clock::time_point due_;
  uint64_t chunks_ = 0;
  uint64_t bytes_ = 0;
  bool in_run_ = false;
};

}  // namespace perfslice
