#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/regions/open_regions.h"
#include "analysis/rows/row.h"
#include "core/snapshot.h"

namespace perfslice {

// A region from its beginning to its end, or a mark.
struct Span {
  const std::string* name = nullptr;
  bool is_point = false;
  int32_t pid = 0;
  int32_t tid = 0;
  uint64_t begin = 0;  // Clock counts.
  uint64_t end = 0;
  uint64_t repeat = 0;  // How many spans of the same name came before it.
};

// Pairs marks into spans. halve() keeps every second span of each name, so rare names survive.
class Spans {
 public:
  void marked(const Thread& thread, const Mark& mark);
  size_t size() const { return spans_.size(); }
  void halve();

  uint64_t stride() const { return stride_; }  // One span in stride() is kept.

  // The spans that overlap the range, clipped to it and sorted by start. They borrow their names.
  std::vector<Span> within(uint64_t begin, uint64_t end) const;

 private:
  Span span_from(const Thread& thread, const Mark& mark);
  void keep(const Span& span);

  std::map<std::string, uint64_t> repeats_;
  std::map<ThreadKey, OpenRegions<Span>> threads_;
  std::vector<Span> spans_;
  uint64_t stride_ = 1;
};

}  // namespace perfslice
