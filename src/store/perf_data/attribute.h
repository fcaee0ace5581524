#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/column.h"
#include "store/bytes.h"

namespace perfslice {

// One event of perf.data: the fields of its perf_event_attr that reading needs. They are all in
// the first 48 bytes, so an attr of any size will do.
struct Attribute {
  uint32_t type = 0;
  uint64_t config = 0;
  uint64_t period = 0;  // Or the frequency.
  uint64_t sample_type = 0;
  uint64_t read_format = 0;
  uint64_t flags = 0;
  std::vector<uint64_t> ids;  // One for each counter that was opened.
  std::string name;           // Empty unless the file names the event.

  static Attribute parse(ByteReader bytes);

  bool inherits() const;
  bool has_frequency() const;
  bool has_sample_id() const;  // sample_id_all.

  // False for the dummy event that carries mappings, and for instruction traces.
  bool counts_events() const;
  bool is_trace() const;
  bool needs_counter() const;
  bool reads_times() const;  // Its samples tell for how long it was enabled, and running.
  // False for a group member that is only read when its leader overflows.
  bool takes_samples() const;

  // The event's name in the file, or else the name that perf would make up.
  std::string full_name() const;
  // On a hybrid CPU, the kind of core that it is for, and its name without that. Otherwise empty.
  std::string core_kind() const;
  std::string name_on_any_core() const;
  // `architecture` is as `uname -m` gives it.
  Column column(std::string_view architecture = "") const;
};

}  // namespace perfslice
