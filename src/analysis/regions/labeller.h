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

  // These add to `labels` the labels of the row from clock count `begin` to `end`.
  void label(const Thread& thread, uint64_t begin, uint64_t end, Labels& labels);
  void label_all_threads(uint64_t begin, uint64_t end, Labels& labels);
  // Adds the thread's remaining labels, and forgets the thread.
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
    Labels early;  // Labels for the next row, from marks that overflowed `waiting`.

    void take_next(Labels& labels);
    void add_regions(Labels& labels) const;
    void label(uint64_t begin, uint64_t end, Labels& labels);
  };

  std::map<ThreadKey, Track> threads_;
};

}  // namespace perfslice
