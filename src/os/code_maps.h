#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "core/source.h"

namespace perfslice {

// Reports each process's executable mappings to a sink, skipping those already reported.
class CodeMaps {
 public:
  void add(const CodeMapping& mapping, Sink& sink);
  // Adds the mappings that have changed in /proc/PID/maps.
  void refresh(const Thread& thread, Sink& sink);
  void copy(int32_t parent, int32_t child, Sink& sink);
  void forget(int32_t pid) { processes_.erase(pid); }

  // Whether no known mapping has the address, so that a refresh may help. True once per page.
  bool lacks(int32_t pid, uint64_t address);

 private:
  struct Process {
    std::map<uint64_t, CodeMapping> by_end;
    std::set<uint64_t> missed_pages;
  };

  std::map<int32_t, Process> processes_;
};

}  // namespace perfslice
