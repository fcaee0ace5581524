// The ROWS chunk, which stores calls to a Sink. Each call is a *step* of the chunk's *script*.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/code.h"
#include "core/snapshot.h"
#include "core/source.h"
#include "store/blocks.h"
#include "store/input.h"
#include "store/marks_chunk.h"

namespace perfslice {

inline constexpr size_t kMostSnapshots = 16'384;
inline constexpr size_t kMostEntries = 1024;
inline constexpr size_t kMostSteps = 65'536;
inline constexpr size_t kMostRecordedColumns = 128;

// A snapshot's values are its counts, then the time enabled and the time running.
inline constexpr size_t kTimeValues = 2;

// One thread's part of a chunk. A thread that changes its name gets a new entry.
struct ThreadEntry {
  Thread thread;
  Notes notes = 0;  // The union of its snapshots' notes, but kLacking only from the last.
  bool ended = false;
  std::vector<uint64_t> before;  // The values before its first snapshot.
  std::vector<uint64_t> last;
};

// The calls to a Sink, which a chunk keeps in their order.
enum class RowsCall : uint8_t { kSnapshots, kThreadEnded, kTick, kCodeMapped };

// Collects the calls to a Sink into ROWS chunks. Before each, call take() if has_room() is false.
class RowsEncoder {
 public:
  explicit RowsEncoder(size_t columns);

  bool empty() const { return steps_ == 0; }
  size_t steps() const { return steps_; }
  bool has_room(size_t snapshots) const;

  void snapshots(const Batch& batch);  // The batch must not be empty.
  void thread_ended(const Thread& thread, const Snapshot& last);
  void tick(uint64_t time_ns);
  void code_mapped(const CodeMapping& mapping);

  // Returns the chunk's payload, and starts the next chunk.
  std::string take();

 private:
  struct LiveThread {
    std::vector<uint64_t> values;
    std::optional<size_t> entry;  // Its index in `entries_`, if it is in this chunk.
  };
  using Key = std::pair<int32_t, int32_t>;

  size_t add(const Batch& batch);
  void begin_step(RowsCall step);
  std::string entry_table() const;

  size_t columns_;
  std::map<Key, LiveThread> live_;
  Batch single_;

  std::vector<ThreadEntry> entries_;
  std::string script_;
  size_t steps_ = 0;
  std::vector<Series> series_;  // The increase of each value, then the notes.
  Series addresses_;

  BlockWriter blocks_;
  PlaneWriter planes_;
};

// Turns ROWS chunks back into the calls that made them.
class RowsDecoder {
 public:
  explicit RowsDecoder(size_t columns);

  // If this throws Malformed, the sink has received nothing from the chunk.
  void replay(std::string_view payload, Detail detail, std::span<const StoredMark> marks,
              Sink& sink);

 private:
  struct Call {
    RowsCall step;
    size_t index = 0;    // Into `entries_` or `mappings_`.
    uint64_t value = 0;  // The number of snapshots, or a tick's time.
  };

  void read_entries(ByteReader table);
  void read_script(ByteReader script, size_t snapshots);
  void check_sums() const;
  void replay_ends(Sink& sink);
  void replay_script(std::span<const StoredMark> marks, Sink& sink);
  void fill_batch(ThreadEntry& entry, size_t first, size_t count);
  Snapshot snapshot_of(const std::vector<uint64_t>& values, Notes notes) const;

  size_t columns_;
  Batch batch_;
  BlockReader blocks_;
  std::vector<ThreadEntry> entries_;
  std::vector<Call> calls_;
  std::vector<CodeMapping> mappings_;
  std::vector<Series> series_;
  Series addresses_;  // Empty unless the detail is kAddresses.
};

}  // namespace perfslice
