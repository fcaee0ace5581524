#include "os/code_maps.h"

#include "os/proc.h"

namespace perfslice {

void CodeMaps::add(const CodeMapping& mapping, Sink& sink) {
  auto& known = processes_[mapping.pid].by_end;
  auto next = known.upper_bound(mapping.start);
  if (next != known.end() && next->second.start == mapping.start && next->first == mapping.end &&
      next->second.offset == mapping.offset && next->second.path == mapping.path) {
    return;
  }
  while (next != known.end() && next->second.start < mapping.end) next = known.erase(next);
  known.emplace(mapping.end, mapping);
  sink.code_mapped(mapping);
}

void CodeMaps::refresh(const Thread& thread, Sink& sink) {
  for (const CodeMapping& mapping : code_of(thread.pid, thread.tid)) add(mapping, sink);
}

void CodeMaps::copy(int32_t parent, int32_t child, Sink& sink) {
  forget(child);
  for (auto [end, mapping] : processes_[parent].by_end) {
    mapping.pid = child;
    add(mapping, sink);
  }
}

bool CodeMaps::lacks(int32_t pid, uint64_t address) {
  constexpr int kPageBits = 12;
  Process& process = processes_[pid];
  const auto next = process.by_end.upper_bound(address);
  if (next != process.by_end.end() && next->second.start <= address) return false;
  return process.missed_pages.insert(address >> kPageBits).second;
}

}  // namespace perfslice
