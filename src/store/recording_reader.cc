#include "store/recording_reader.h"

#include <fmt/core.h>

#include <utility>
#include "core/error.h"
#include "core/text.h"
#include "store/chunk.h"
#include "store/descriptions.h"
#include "store/profile_chunks.h"
#include "store/rows_chunk.h"
#include "store/symbols_chunk.h"
#include "store/trace_chunk.h"
#include "store/vectors_chunk.h"

namespace perfslice {
namespace {

class RecordingReader final : public Input {
 public:
  RecordingReader(BufferedSource source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {
    check_version();
    try {
      const std::optional<Chunk> chunk = next_chunk();
      if (!chunk) throw cut_in_header();
      if (chunk->type != chunk_type::kHeader) throw Malformed("it is not the header");
      header_ = decode_header(chunk->payload);
    } catch (const Malformed& fault) {
      const Extent extent = unreadable(fault);
      throw Error(extent.problem, extent.remedy);
    }
  }

  const Header& header() const override { return header_; }

  Extent replay(Sink& out, Detail detail,
                const std::function<void(SymbolTable)>& take_symbols) override {
    if (header_.job.trace && detail != Detail::kPaths) {
      throw Error(name_ + " holds a trace, not counts", "give it alone to `perfslice report`");
    }
    Extent extent;
    try {
      extent = replay_chunks(out, detail, take_symbols);
    } catch (const Malformed& fault) {
      extent = unreadable(fault);
    }
    if (in_run_) out.run_ended({.cut_short = true, .timed = false});
    return extent;
  }

 private:
  Error cut_in_header() const {
    return Error(name_ + " is incomplete: it ends within its header", "copy or record it again");
  }

  Extent unreadable(const Malformed& fault) const {
    const std::string where = fmt::format("the chunk at byte {}: {}", chunk_offset_, fault.what());
    if (dynamic_cast<const TooNew*>(&fault) != nullptr) {
      return {Extent::Kind::kUnreadable, name_ + " needs a newer perfslice for " + where,
              "upgrade perfslice"};
    }
    return {Extent::Kind::kUnreadable, name_ + " is damaged in " + where};
  }

  void check_version() {
    ByteReader signature(source_.take(file_signature().size()));
    if (signature.size() < file_signature().size()) throw cut_in_header();
    signature.bytes(kRecordingMagic.size());
    const uint32_t version = signature.u32();
    if (version == 0)
      throw Error(name_ + " is damaged: its version is 0", "copy or record it again");
    if (version > kFormatVersion) {
      throw Error(fmt::format("{} has a newer format, version {}, and this perfslice reads {}",
                              name_, version, kFormatVersion),
                  "upgrade perfslice");
    }
  }

  std::optional<Chunk> next_chunk() {
    chunk_offset_ = source_.offset();
    return read_chunk(source_, chunks_++);
  }

  void expect_run(bool open) const {
    if (open != in_run_) throw Malformed("it is out of order");
  }

  Extent replay_chunks(Sink& out, Detail detail,
                       const std::function<void(SymbolTable)>& take_symbols) {
    RowsDecoder rows(header_.job.layout.columns.size());
    std::vector<StoredMark> marks;  // For the next ROWS chunk.
    while (const std::optional<Chunk> chunk = next_chunk()) {
      if (chunk->type == chunk_type::kRows) {
        expect_run(true);
        rows.replay(chunk->payload, detail, std::exchange(marks, {}), out);
        // The pipe may come from a running recorder, so show the rows now.
        if (!source_.size()) out.idle();
      } else if (chunk->type == chunk_type::kMarks) {
        expect_run(true);
        marks = decode_marks(chunk->payload, header_.job.layout.columns.size());
      } else if (chunk->type == chunk_type::kVectors) {
        expect_run(true);
        if (detail == Detail::kPaths) vectors_.replay(chunk->payload, out);
      } else if (chunk->type == chunk_type::kCode) {
        if (detail == Detail::kProfiles)
          profiles_.read_code(chunk->payload, header_.job.layout.columns.size());
      } else if (chunk->type == chunk_type::kProfiles) {
        expect_run(true);
        if (detail == Detail::kProfiles) profiles_.replay(chunk->payload, out);
      } else if (chunk->type == chunk_type::kChains) {
        expect_run(true);
        if (detail == Detail::kProfiles) replay_chains(chunk->payload, out);
      } else if (chunk->type == chunk_type::kTrace) {
        expect_run(true);
        if (!header_.job.trace) throw Malformed("it is a trace among rows");
        trace_.replay(chunk->payload, out);
        if (!source_.size()) out.idle();
      } else if (chunk->type == chunk_type::kRunBegan) {
        expect_run(false);
        vectors_ = {};
        profiles_ = {};
        out.run_began(decode_run_began(chunk->payload));
        in_run_ = true;
      } else if (chunk->type == chunk_type::kRunEnded) {
        expect_run(true);
        const Outcome outcome = decode_run_ended(chunk->payload, header_.job.layout.columns.size());
        in_run_ = false;
        out.run_ended(outcome);
      } else if (chunk->type == chunk_type::kSymbols) {
        if (take_symbols) take_symbols(decode_symbols(chunk->payload));
      } else if (chunk->type == chunk_type::kDone) {
        expect_run(false);
        chunk_offset_ = source_.offset();
        if (!source_.peek(1).empty()) throw Malformed("it follows the end of the recording");
        return {};
      } else if (!chunk->is_optional()) {
        throw TooNew("its type " + in_quotes(chunk->type) + " is unknown");
      }
    }
    return {Extent::Kind::kIncomplete,
            fmt::format("{} is incomplete: its whole chunks end at byte {}, so its recorder died, "
                        "ran out of room or is still running",
                        name_, chunk_offset_)};
  }

  BufferedSource source_;
  std::string name_;
  Header header_;
  VectorsDecoder vectors_;
  ProfileDecoder profiles_;
  TraceDecoder trace_;
  uint64_t chunks_ = 0;
  uint64_t chunk_offset_ = 0;
  bool in_run_ = false;
};

}  // namespace

std::unique_ptr<Input> open_recording(BufferedSource source, const std::string& name) {
  return std::make_unique<RecordingReader>(std::move(source), name);
}

}  // namespace perfslice
