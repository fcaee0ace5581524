#pragma once

#include <map>
#include <span>
#include <variant>
#include <vector>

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
  struct Stretch {
    size_t life;
    size_t points;
  };

  // Beyond the budget it keeps only each thread's last counts, marked `lost`.
  PassLog(int32_t command_pid, size_t budget_bytes)
      : command_pid_(command_pid), budget_bytes_(budget_bytes) {}

  void snapshots(const Batch& batch) override;
  void thread_ended(const Thread& thread, const Snapshot& last) override;
  void code_mapped(const CodeMapping& mapping) override { entries.emplace_back(mapping); }
  void tick(uint64_t /*time_ns*/) override {}
  void idle() override {}

  // Indices of the lives.
  std::vector<size_t> by_birth() const;

  std::vector<Life> lives;
  std::vector<std::variant<Stretch, CodeMapping>> entries;
  bool overflowed = false;

 private:
  size_t life_of(const Thread& thread);

  int32_t command_pid_;
  size_t budget_bytes_;
  std::map<int32_t, size_t> live_;
};

}  // namespace perfslice
