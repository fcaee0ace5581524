#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "analysis/overview/bins.h"
#include "analysis/phases/phases.h"
#include "analysis/phases/row_log.h"
#include "analysis/profile/profile.h"
#include "analysis/regions/spans.h"
#include "analysis/rows/totals.h"

namespace perfslice {

// One series of rows: a thread's, a CPU's, or the sum of all.
struct Track {
  Thread thread;
  uint64_t begin = 0;  // On the clock.
  uint64_t end = 0;
  uint64_t rows = 0;
  uint64_t work = 0;  // Its count of the first column, which ranks it.
  bool ended = false;
  Bins bins;
  Profile profile;
  RowLog log;
  Spans spans;
  std::vector<Phase> phases;  // Once the run has ended.

  std::string title() const;
};

// "bzip2-4711", "CPU3" or "all threads".
std::string track_title(const Thread& thread);

// Whose rows hold what this thread does: its own, or those of all threads.
Thread row_owner(const Layout& layout, const Thread& thread);

// The first run's rows, reduced as far as needed to draw them from bounded memory.
class Overview final : public RowSink {
 public:
  static constexpr size_t kMostTracks = 200;

  // How much of each part is kept, over all threads. Of 0, nothing is.
  struct Limits {
    size_t bins = 0;
    size_t functions = 0;
    size_t spans = 0;
    bool phases = false;
  };

  // It borrows the layout.
  Overview(const Layout& layout, std::vector<Curve> curves, const Limits& limits);

  void rows(const RowBatch& batch) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override;
  void run_ended(const Totals& totals) override;

  const Layout& layout() const { return layout_; }
  const std::vector<Curve>& curves() const { return curves_; }
  // Once the run has ended, all have rows, and they are in the order of their ids.
  const std::list<Track>& tracks() const { return tracks_; }
  const Track* busiest() const;  // Null if there is no row yet.

  // What was left out or coarsened, as lines for a summary.
  std::vector<std::string> notices() const;

 private:
  // What all tracks hold of one part.
  struct Budget {
    size_t limit = 0;
    size_t used = 0;
  };

  Track& track_of(const Thread& thread);
  template <typename Part, typename Change>
  void change(Track& track, Part Track::*part, Budget& budget, Change action);
  void drop_least_busy();

  const Layout& layout_;
  const std::vector<Curve> curves_;
  Profile::Columns profile_columns_{};
  Budget bins_, functions_, spans_, log_;
  std::list<Track> tracks_;
  std::map<ThreadKey, Track*> live_;
  size_t dropped_tracks_ = 0;
  size_t runs_ = 0;
};

}  // namespace perfslice
