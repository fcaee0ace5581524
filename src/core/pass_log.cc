#include "core/pass_log.h"

#include <algorithm>
#include <numeric>

namespace perfslice {

void PassLog::snapshots(const Batch& batch) {
  const size_t bytes = batch.size() * (sizeof(Life::Point) + batch.columns() * sizeof(uint64_t));
  const size_t index = life_of(batch.thread());
  overflowed |= bytes > budget_bytes_;
  if (overflowed) return;
  budget_bytes_ -= bytes;
  Life& life = lives[index];
  for (size_t at = 0; at < batch.size(); ++at) {
    life.points.push_back({batch.notes()[at], batch.times()[at], batch.addresses()[at]});
    for (size_t column = 0; column < batch.columns(); ++column)
      life.counts.push_back(batch.counts(column)[at]);
  }
  entries.emplace_back(Snapshots{index, batch.size()});
}

void PassLog::thread_ended(const Thread& thread, const Snapshot& last) {
  const size_t index = life_of(thread);
  Life& life = lives[index];
  life.points.push_back({last.notes | (overflowed ? kNoteLost : 0), last.time, last.address});
  life.counts.insert(life.counts.end(), last.counts.begin(), last.counts.end());
  entries.emplace_back(Snapshots{index, 1});
  by_end.push_back(index);
  live_.erase(thread.tid);
}

// The kernel hands tids out in order, and wraps around.
std::vector<size_t> PassLog::by_birth() const {
  std::vector<size_t> order(lives.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    return static_cast<uint32_t>(lives[index].thread.tid - command_pid_);
  });
  return order;
}

size_t PassLog::life_of(const Thread& thread) {
  const auto [found, is_new] = live_.try_emplace(thread.tid, lives.size());
  if (is_new) lives.emplace_back();
  lives[found->second].thread = thread;
  return found->second;
}

void merge_outcome(const Outcome& later, Outcome& outcome) {
  for (const std::string& notice : later.notices) {
    if (std::ranges::count(outcome.notices, notice) == 0) outcome.notices.push_back(notice);
  }
  for (const std::string& line : later.omissions) {
    if (std::ranges::count(outcome.omissions, line) == 0) outcome.omissions.push_back(line);
  }
  if (later.exit.wait_status == outcome.exit.wait_status) return;
  add_once(outcome.notices, "the passes did not all end alike");
  if (outcome.exit.wait_status == 0) outcome.exit.wait_status = later.exit.wait_status;
}

}  // namespace perfslice
