#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/column.h"
#include "core/snapshot.h"
#include "os/descriptor.h"

namespace perfslice {

struct GroupOptions {
  enum class Inherit : uint8_t { kNothing, kThreads, kEverything };

  uint64_t period = 0;  // The leader writes a sample of the whole group this often; 0 for never.
  Inherit inherit = Inherit::kNothing;
  bool enable_on_exec = false;  // Otherwise it waits for enable().
};

// The attributes of one event per column, the leader first. No system calls.
std::vector<perf_event_attr> plan_group(std::span<const Column> columns,
                                        const GroupOptions& options);

// A group's values, as read() and samples both lay them out.
class GroupValues {
 public:
  static constexpr size_t words_for(size_t events) { return kHeaderWords + events; }

  explicit GroupValues(std::span<const uint64_t> words) : words_(words) {}

  CounterTime time() const { return {words_[1], words_[2]}; }
  uint64_t count(size_t event) const { return words_[kHeaderWords + event]; }

 private:
  static constexpr size_t kHeaderWords = 3;

  std::span<const uint64_t> words_;
};

// Events that the kernel schedules together, so that their counts cover the same stretch.
class CounterGroup {
 public:
  // Throws Error, naming the event that the kernel refused.
  CounterGroup(std::span<const Column> columns, const GroupOptions& options, pid_t tid);

  const Descriptor& leader() const { return events_.front(); }
  void enable() const;
  // Valid until the next call.
  std::optional<GroupValues> read();

 private:
  std::vector<Descriptor> events_;
  std::vector<uint64_t> words_;
};

}  // namespace perfslice
