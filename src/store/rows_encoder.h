#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/code_mapping.h"
#include "store/planes.h"
#include "store/rows_chunk.h"

namespace perfslice {

// Collects the calls to a Sink into ROWS chunks. Before each, take() unless has_room().
class RowsEncoder {
 public:
  explicit RowsEncoder(size_t columns);

  bool empty() const { return steps_ == 0; }
  size_t steps() const { return steps_; }
  bool has_room(size_t snapshots) const;

  void snapshots(const Batch& batch);  // Not an empty one.
  void thread_ended(const Thread& thread, const Snapshot& last);
  void tick(uint64_t time_ns);
  void code_mapped(const CodeMapping& mapping);

  // The chunk's payload. The next chunk begins.
  std::string take();

 private:
  struct LiveThread {
    std::vector<uint64_t> values;
    std::optional<size_t> entry;  // In this chunk.
  };
  using Key = std::pair<int32_t, int32_t>;

  size_t add(const Batch& batch);
  void begin_step(Step step);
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

}  // namespace perfslice
