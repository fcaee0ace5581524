#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "analysis/regions/labels.h"
#include "analysis/regions/open_regions.h"
#include "analysis/rows/row.h"

namespace perfslice {

// Holds marks until the rows in which they lie are cut. A mark on a boundary is in the later row.
class Labeller {
 public:
  void marked(const Thread& thread, const Mark& mark);
  bool empty() const { return threads_.empty(); }

  // Each adds those of a row, from `begin` to `end` on the clock.
  void label(const Thread& thread, uint64_t begin, uint64_t end, Labels& labels);
  void label_all_threads(uint64_t begin, uint64_t end, Labels& labels);
  // Adds all that is left of a thread, and forgets it.
  void end_thread(const Thread& thread, uint64_t begin, Labels& labels);

 private:
  struct Waiting {
    Mark::Kind kind;
    uint64_t position;
    std::string entry;

    bool closes() const { return kind == Mark::Kind::kEnd || kind == Mark::Kind::kLeave; }
  };

  struct Track {
    std::deque<Waiting> waiting;
    OpenRegions<std::string> open;
    std::vector<std::string> joined;
    Labels early;  // Of the coming row, from marks that could wait no longer.

    void take_next(Labels& labels);
    void add_regions(Labels& labels) const;
    void label(uint64_t begin, uint64_t end, Labels& labels);
  };

  std::map<ThreadKey, Track> threads_;
};

}  // namespace perfslice
