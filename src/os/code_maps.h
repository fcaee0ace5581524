#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "core/source.h"

namespace perfslice {

// Tells a sink of each process's code, and remembers what it has told.
class CodeMaps {
 public:
  void add(const CodeMapping& mapping, Sink& sink);
  // Adds what has changed in /proc.
  void refresh(const Thread& thread, Sink& sink);
  void copy(int32_t parent, int32_t child, Sink& sink);
  void forget(int32_t pid) { processes_.erase(pid); }

  // Whether a refresh may find out about this address. It says so once for each page.
  bool lacks(int32_t pid, uint64_t address);

 private:
  struct Process {
    std::map<uint64_t, CodeMapping> by_end;
    std::set<uint64_t> missed_pages;
  };

  std::map<int32_t, Process> processes_;
};

}  // namespace perfslice
