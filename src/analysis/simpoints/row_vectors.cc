#include "analysis/simpoints/row_vectors.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/error.h"

namespace perfslice {
namespace {

void add_vector(std::vector<BlockCount>& sum, std::vector<BlockCount> more) {
  if (sum.empty()) return sum.swap(more);
  std::vector<BlockCount> both(sum.size() + more.size());
  std::ranges::merge(sum, more, both.begin(), {}, &BlockCount::block, &BlockCount::block);
  sum.clear();
  for (const BlockCount& count : both) {
    if (sum.empty() || sum.back().block != count.block) sum.push_back({count.block, 0});
    sum.back().instructions += count.instructions;
  }
}

}  // namespace

std::optional<size_t> column_of_event(const Layout& layout, std::string_view event) {
  const auto found = std::ranges::find(layout.columns, event, &Column::event);
  return found == layout.columns.end() ? std::nullopt
                                       : std::optional(found - layout.columns.begin());
}

RowVectors::RowVectors(const Layout& layout, const Query& query, Take take)
    : query_(query),
      take_(std::move(take)),
      instructions_column_(column_of_event(layout, "instructions").value_or(0)),
      period_(query.every ? query.every->value : 0) {}

void RowVectors::run_began(int32_t command_pid) {
  if (!run_over_) command_pid_ = command_pid;
}

void RowVectors::run_ended(const Outcome& outcome) {
  outcome_ = outcome;
  for (auto& [tid, series] : live_) cut(series, true);
  run_over_ = true;
}

bool RowVectors::keeps(const Thread& thread) const {
  return !run_over_ && query_.keeps(thread.pid, thread.tid);
}

void RowVectors::blocks_counted(const Thread& thread, const BlockVector& vector) {
  if (run_over_) return;
  blocks_.insert(blocks_.end(), vector.new_blocks.begin(), vector.new_blocks.end());
  if (keeps(thread)) waiting_[thread.tid].emplace_back(vector.counts.begin(), vector.counts.end());
}

RowVectors::Series& RowVectors::advance(const Thread& thread, std::span<const uint64_t> counts) {
  const auto [found, is_new] = live_.try_emplace(thread.tid);
  Series& series = found->second;
  if (is_new) {
    const std::vector<uint64_t> zeros(counts.size());
    series = {.thread = threads_.size(), .latest = zeros, .counts = zeros, .boundary = period_};
    threads_.push_back(thread);
  }
  const uint64_t instructions = counts[instructions_column_] - series.latest[instructions_column_];
  for (size_t column = 0; column < counts.size(); ++column) {
    series.counts[column] += counts[column] - std::exchange(series.latest[column], counts[column]);
  }
  if (instructions == 0) return series;

  auto& waiting = waiting_[thread.tid];
  const auto add = [](uint64_t sum, const BlockCount& count) { return sum + count.instructions; };
  if (waiting.empty() ||
      std::accumulate(waiting[0].begin(), waiting[0].end(), uint64_t{0}, add) != instructions) {
    throw Error("the recording's vectors do not agree with its rows", "record it again");
  }
  add_vector(series.blocks, std::move(waiting[0]));
  waiting.pop_front();
  if (waiting.empty()) waiting_.erase(thread.tid);
  return series;
}

void RowVectors::cut(Series& series, bool partial) {
  if (series.blocks.empty()) return;
  take_({series.thread, series.counts, series.blocks, partial});
  series.blocks.clear();
  std::ranges::fill(series.counts, 0);
}

void RowVectors::snapshots(const Batch& batch) {
  if (!keeps(batch.thread())) return;
  std::vector<uint64_t> counts(batch.columns());
  for (size_t row = 0; row < batch.size(); ++row) {
    for (size_t column = 0; column < counts.size(); ++column)
      counts[column] = batch.counts(column)[row];
    Series& series = advance(batch.thread(), counts);
    if (counts[0] < series.boundary) continue;
    cut(series, false);
    if (period_ != 0) series.boundary = (counts[0] / period_ + 1) * period_;
  }
}

void RowVectors::thread_ended(const Thread& thread, const Snapshot& last) {
  if (!keeps(thread)) return;
  cut(advance(thread, last.counts), true);
  live_.erase(thread.tid);
}

std::vector<size_t> RowVectors::thread_order() const {
  std::vector<size_t> order(threads_.size());
  std::iota(order.begin(), order.end(), 0);
  // Tids wrap around, so the order starts at the command's pid.
  std::ranges::stable_sort(order, {}, [&](size_t at) {
    return std::tuple(threads_[at].tid < command_pid_, threads_[at].tid);
  });
  return order;
}

}  // namespace perfslice
