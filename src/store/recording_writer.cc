#include "store/recording_writer.h"

#include "core/error.h"
#include "store/chunk.h"
#include "store/descriptions.h"
#include "store/symbols_chunk.h"

namespace perfslice {

RecordingWriter::RecordingWriter(const Header& header, Options options)
    : options_(std::move(options)),
      header_(encode_header(header)),
      has_ticks_(header.job.layout.clock.kind == Clock::Kind::kWallTime),
      rows_(header.job.layout.columns.size()),
      marks_(header.job.layout.columns.size()) {
  if (header.job.trace) {
    next_ = &trace_.emplace(
        [this](std::string_view payload) { write_chunk(chunk_type::kTrace, payload); },
        options_.longest_wait);
  }
  // Check now that a reader would accept the header, rather than fail after the run.
  try {
    within(header_.size(), kLargestChunk, "the size of its header");
    decode_header(header_);
  } catch (const Malformed& fault) {
    throw Error(std::string("a recording cannot hold this run: ") + fault.what(),
                "stay within the limit, or use `perfslice stat`");
  }
}

void RecordingWriter::write_chunk(std::string_view type, std::string_view payload) {
  std::string chunk = framed(type, payload, chunks_);
  if (chunks_++ == 0) chunk.insert(0, file_signature());
  bytes_ += chunk.size();
  options_.write(chunk);
}

void RecordingWriter::write_profiles() {
  if (!chains_.empty()) write_chunk(chunk_type::kChains, chains_.take());
  if (profiles_.empty()) return;
  for (const std::string& payload : profiles_.take_code()) write_chunk(chunk_type::kCode, payload);
  write_chunk(chunk_type::kProfiles, profiles_.take());
}

void RecordingWriter::write_rows() {
  if (trace_) trace_->flush();
  if (!holds_calls()) return;
  for (const SymbolTable& table :
       options_.take_symbols ? options_.take_symbols() : std::vector<SymbolTable>()) {
    for (const std::string& payload : encode_symbols(table))
      write_chunk(chunk_type::kSymbols, payload);
  }
  write_profiles();
  if (!vectors_.empty()) write_chunk(chunk_type::kVectors, vectors_.take());
  if (!marks_.empty()) write_chunk(chunk_type::kMarks, marks_.take());
  write_chunk(chunk_type::kRows, rows_.take());
}

void RecordingWriter::make_room(size_t snapshots) {
  if (!rows_.has_room(snapshots) || !marks_.has_room()) write_rows();
  if (!holds_calls()) due_ = std::chrono::steady_clock::now() + options_.longest_wait;
}

void RecordingWriter::run_began(int32_t command_pid) {
  if (chunks_ == 0) write_chunk(chunk_type::kHeader, header_);
  write_chunk(chunk_type::kRunBegan, encode_run_began(command_pid));
  in_run_ = true;
}

void RecordingWriter::snapshots(const Batch& batch) {
  if (trace_ || batch.empty()) return;
  make_room(batch.size());
  rows_.snapshots(batch);
  // Under a wall-time clock the tick completes the row, so the chunk is not written before it.
  if (!has_ticks_) idle();
}

void RecordingWriter::thread_ended(const Thread& thread, const Snapshot& last) {
  if (trace_) return trace_->thread_ended(thread, last);
  make_room(1);
  rows_.thread_ended(thread, last);
}

void RecordingWriter::tick(uint64_t time_ns) {
  make_room(0);
  rows_.tick(time_ns);
  idle();
}

void RecordingWriter::code_mapped(const CodeMapping& mapping) {
  if (trace_) return;
  make_room(0);
  rows_.code_mapped(mapping);
}

void RecordingWriter::marked(const Thread& thread, const Mark& mark) {
  if (trace_) return;
  make_room(0);
  marks_.add(rows_.steps(), thread, mark);
}

void RecordingWriter::blocks_counted(const Thread& thread, const BlockVector& vector) {
  vectors_.add(thread, vector);
  if (vectors_.full()) write_chunk(chunk_type::kVectors, vectors_.take());
}

// A reader holds these until their rows come, so the rows must not lag far behind.
void RecordingWriter::profiled(const Thread& thread, RowProfile profile) {
  if (profiles_.full()) holds_calls() ? write_rows() : write_profiles();
  profiles_.add(thread, profile);
}

void RecordingWriter::stack_sampled(const Thread& thread, std::span<const uint64_t> chain) {
  if (chains_.full()) holds_calls() ? write_rows() : write_profiles();
  chains_.add(thread, chain);
}

void RecordingWriter::idle() {
  Sink::idle();
  if (holds_calls() && std::chrono::steady_clock::now() >= due_) write_rows();
}

void RecordingWriter::run_ended(const Outcome& outcome) {
  write_rows();
  write_chunk(chunk_type::kRunEnded, encode_run_ended(outcome));
  in_run_ = false;
}

void RecordingWriter::end() {
  write_rows();
  if (chunks_ != 0 && !in_run_) write_chunk(chunk_type::kDone, "");
}

}  // namespace perfslice
