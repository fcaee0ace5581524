#pragma once

#include <string_view>
#include <vector>

#include <span>
#include "core/source.h"
#include "store/input.h"
#include "store/marks_chunk.h"
#include "store/planes.h"
#include "store/rows_chunk.h"

namespace perfslice {

// Turns ROWS chunks back into the calls that made them.
class RowsDecoder {
 public:
  explicit RowsDecoder(size_t columns);

  // A chunk that throws Malformed has given the sink nothing.
  void replay(std::string_view payload, Detail detail, std::span<const StoredMark> marks,
              Sink& sink);

 private:
  struct Call {
    Step step;
    size_t index = 0;    // Of its entry, or its mapping.
    uint64_t value = 0;  // How many snapshots it has, or its time.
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
  Series addresses_;  // Empty unless they are wanted.
};

}  // namespace perfslice
