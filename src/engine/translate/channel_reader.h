#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/job.h"
#include "core/snapshot.h"
#include "core/source.h"
#include "engine/translate/mapping_reader.h"
#include "engine/translate/mark_reader.h"
#include "engine/translate/path_reader.h"
#include "wire/channel.h"

namespace perfslice {

// Where a job's columns are in the runtime's rows.
struct RowFormat {
  RowFormat(const Job& job, wire::EventSet counted, Locator* locator);

  size_t words;
  bool addresses;
  bool event_clock;
  Notes every_note;
  uint64_t origin_ns = 0;  // The monotonic time at which counting begins.
  std::vector<wire::Event> events;
  std::vector<size_t> positions;
  PathReaders make_path_reader;
};

// Reads one thread's ring in shared memory (wire/channel.h), and passes its contents to a sink.
class ChannelReader {
 public:
  // `tid` is the id to report, which may differ from the thread's own.
  ChannelReader(wire::Channel& channel, const RowFormat& format, int32_t tid,
                MappingReader mappings);

  const wire::Channel& channel() const { return channel_; }
  const Thread& thread() const { return thread_; }

  // Passes on the published rows. Returns whether the ring was at least half full.
  bool drain(Batch& batch, Sink& sink);
  // Passes on the counts so far, for a wall-time tick.
  void sample(Batch& batch, Sink& sink);

  enum class Fate : uint8_t {
    kEnded,    // The thread closed its channel.
    kKilled,   // Its process has gone.
    kRunning,  // It is still running after the command has ended.
  };
  void finish(Fate fate, Batch& batch, Sink& sink);

 private:
  void drain_up_to(uint64_t end, Batch& batch, Sink& sink);
  size_t take_rows(const uint64_t* rows, size_t count, Batch& batch, Sink& sink);
  size_t take_packet(const uint64_t* rows, Sink& sink);
  void pass_mark(const uint64_t* row, Sink& sink);
  wire::Counts read_totals() const;
  void advance_to(const wire::Counts& totals);
  void refresh_name();

  wire::Channel& channel_;
  const RowFormat& format_;
  Thread thread_;
  MappingReader mappings_;
  MarkReader marks_;
  std::unique_ptr<PathReader> path_;
  uint64_t consumed_ = 0;
  std::vector<uint64_t> latest_;  // The counts last passed on.
};

// A string in shared memory, whose terminator the program might have overwritten.
template <size_t kSize>
std::string_view text_of(const std::array<char, kSize>& field) {
  const std::string_view text(field.data(), kSize);
  return text.substr(0, text.find('\0'));
}

}  // namespace perfslice
