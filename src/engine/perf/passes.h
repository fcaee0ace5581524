#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "core/job.h"
#include "core/source.h"

namespace perfslice {

// Keeps what one run of the command reported, in its order.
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
    std::vector<uint64_t> counts;  // Those of each point in turn.

    std::span<const uint64_t> counts_at(size_t point) const {
      const size_t columns = counts.size() / points.size();
      return std::span(counts).subspan(point * columns, columns);
    }
  };

  // The next `points` of a life.
  struct Snapshots {
    size_t life;
    size_t points;
  };

  // Beyond the budget it keeps only each thread's last counts, marked `lost`.
  PassLog(int32_t command_pid, size_t budget_bytes)
      : command_pid_(command_pid), budget_bytes_(budget_bytes) {}

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void code_mapped(const CodeMapping& mapping) override { entries.emplace_back(mapping); }

  // Indices of the lives.
  std::vector<size_t> by_birth() const;

  std::vector<Life> lives;
  std::vector<std::variant<Snapshots, CodeMapping>> entries;
  bool overflowed = false;

 private:
  size_t life_of(const Thread& thread);

  int32_t command_pid_;
  size_t budget_bytes_;
  std::map<int32_t, size_t> live_;
};

using PassMaker = std::function<std::unique_ptr<Source>(size_t pass)>;

// Runs each of the job's passes, then reports the first one's rows with the others' columns, as
// they stood at the same point of the clock. Threads are paired in the order of their birth.
std::unique_ptr<Source> join_passes(const Job& job, PassMaker make_pass);

}  // namespace perfslice
