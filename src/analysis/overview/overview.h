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
  uint64_t begin = 0;  // Clock counts.
  uint64_t end = 0;
  uint64_t rows = 0;
  uint64_t work = 0;  // Its count of the first column, by which tracks are ranked.
  bool ended = false;
  Bins bins;
  Profile profile;
  RowLog log;
  Spans spans;
  std::vector<Phase> phases;  // Set when the run has ended.

  std::string title() const;
};

// "bzip2-4711", "CPU3" or "all threads".
std::string track_title(const Thread& thread);

// The thread whose rows hold this thread's counts: itself, or kAllThreads if rows are summed.
Thread row_owner(const Layout& layout, const Thread& thread);

// The first run's rows, downsampled as needed to draw them from bounded memory.
class Overview final : public RowSink {
 public:
  static constexpr size_t kMostTracks = 200;

  // How many entries of each kind to keep, over all threads. With 0, none are collected.
  struct Limits {
    size_t bins = 0;
    size_t functions = 0;
    size_t spans = 0;
    bool phases = false;
  };

  // Borrows `layout`.
  Overview(const Layout& layout, std::vector<Curve> curves, const Limits& limits);

  void rows(const RowBatch& batch) override;
  void marked(const Thread& thread, const Mark& mark) override;
  void thread_ended(const Thread& thread) override;
  void run_ended(const Totals& totals) override;

  const Layout& layout() const { return layout_; }
  const std::vector<Curve>& curves() const { return curves_; }
  // Once the run has ended, every track has rows, and they are sorted by pid, tid and CPU.
  const std::list<Track>& tracks() const { return tracks_; }
  const ProfiledCode* code() const { return profiles_.code.get(); }  // Null if there are no stacks.
  const Track* busiest() const;                                      // Null if there is no row yet.

  // What was left out or coarsened, as lines for a summary.
  std::vector<std::string> notices() const;

 private:
  // The entries of one kind, summed over all tracks.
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
  Profile::Shared profiles_;
  Budget bins_, functions_, spans_, log_;
  std::list<Track> tracks_;
  std::map<ThreadKey, Track*> live_;
  size_t dropped_tracks_ = 0;
  size_t runs_ = 0;
};

}  // namespace perfslice
