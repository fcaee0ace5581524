#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <variant>
#include <vector>

#include "core/source.h"

namespace perfslice {

inline constexpr size_t kMostKeptRowBytes = size_t{2} << 30;
inline constexpr const char* kRowsOverflowedNotice =
    "--passes keeps at most 2 GB of rows, so later ones are merged and marked lost; use a longer "
    "interval";

// Stores what one pass of --passes reported, in order.
class PassLog final : public Sink {
 public:
  // A thread's snapshots in one pass, its last counts included.
  struct Life {
    struct Point {
      Notes notes;
      CounterTime time;
      uint64_t address;
    };

    Thread thread;
    std::vector<Point> points;
    std::vector<uint64_t> counts;  // All columns of each point, point after point.

    std::span<const uint64_t> counts_at(size_t point) const {
      const size_t columns = counts.size() / points.size();
      return std::span(counts).subspan(point * columns, columns);
    }
  };

  // A log entry: the next `points` points of lives[life].
  struct Snapshots {
    size_t life;
    size_t points;
  };

  struct Marked {
    size_t life;
    Mark mark;
  };

  // Once the budget is used up, only each thread's final counts are kept, marked `lost`.
  PassLog(int32_t command_pid, size_t budget_bytes)
      : command_pid_(command_pid), budget_bytes_(budget_bytes) {}

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void code_mapped(const CodeMapping& mapping) override { entries.emplace_back(mapping); }
  void marked(const Thread& thread, const Mark& mark) override {
    entries.emplace_back(Marked{life_of(thread), mark});
  }

  // Indices into `lives`, in order of thread creation.
  std::vector<size_t> by_birth() const;

  std::vector<Life> lives;
  std::vector<std::variant<Snapshots, CodeMapping, Marked>> entries;
  std::vector<size_t> by_end;  // Indices into `lives`, in the order that they ended.
  bool overflowed = false;

 private:
  size_t life_of(const Thread& thread);

  int32_t command_pid_;
  size_t budget_bytes_;
  std::map<int32_t, size_t> live_;
};

// Adds what a later pass has to say. The status is that of the first pass that failed.
void merge_outcome(const Outcome& later, Outcome& outcome);

}  // namespace perfslice
