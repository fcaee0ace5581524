// Each thread sends all the mappings of its process, so that they precede its addresses. But
// threads are read in turn, so one thread's rows may be read after another has unmapped their code.
// Each thread therefore keeps its own map, and before its rows the sink is sent the differences.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "core/range_map.h"
#include "core/source.h"

namespace perfslice {

class MappingReader {
 public:
  struct Code {
    size_t serial = 0;  // Its index in the mapping log; a file may be rebuilt and mapped again.
    const std::string* path = nullptr;
    uint64_t bias = 0;  // Address minus file offset.

    bool operator==(const Code&) const = default;
  };
  // What the threads of a process share.
  struct Process {
    std::set<std::string> paths;
    RangeMap<Code> told;
    uint64_t announcements = 0;
  };

  MappingReader(int32_t pid, std::shared_ptr<Process> process)
      : pid_(pid), process_(std::move(process)) {}

  void take(uint64_t word);
  const Code* code_at(uint64_t address) const { return own_.find(address); }
  // Sends the sink the mappings in which this thread's map differs. Cheap if there are none.
  void announce(Sink& sink);

 private:
  int32_t pid_;
  std::shared_ptr<Process> process_;
  std::vector<uint64_t> words_;
  RangeMap<Code> own_;
  size_t serial_ = 0;
  std::vector<std::tuple<uint64_t, uint64_t, Code>> changes_;  // Since the latest announcement.
  uint64_t announcements_seen_ = 0;
};

class KnownMappings {
 public:
  MappingReader reader_for(int32_t pid);

 private:
  std::map<int32_t, std::weak_ptr<MappingReader::Process>> processes_;
};

}  // namespace perfslice
