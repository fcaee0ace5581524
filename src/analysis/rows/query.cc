#include "analysis/rows/query.h"

#include <algorithm>
#include <numeric>

namespace perfslice {

bool Query::keeps(int32_t pid, int32_t tid) const {
  const auto admits = [](const std::vector<int32_t>& ids, int32_t id) {
    return ids.empty() || std::ranges::count(ids, id) != 0;
  };
  return admits(pids, pid) && admits(tids, tid);
}

std::vector<size_t> column_order(const Layout& recorded, const Query& query) {
  std::vector<size_t> order(recorded.columns.size());
  std::iota(order.begin(), order.end(), 0);
  if (query.every && query.every->column) {
    const auto clock = order.begin() + static_cast<ptrdiff_t>(*query.every->column);
    std::rotate(order.begin(), clock, clock + 1);
  }
  return order;
}

Layout result_layout(const Layout& recorded, const Query& query) {
  Layout result = recorded;
  result.per_thread |= query.per_thread;
  if (query.totals) result.clock = {};
  if (query.every) {
    result.clock = {query.every->column ? Clock::Kind::kEvent : Clock::Kind::kWallTime,
                    query.every->value};
  }

  const std::vector<size_t> order = column_order(recorded, query);
  // List the old clock as a column, or it would not be printed at all.
  const bool loses_clock = recorded.clock.kind == Clock::Kind::kEvent &&
                           (result.clock.kind != Clock::Kind::kEvent || order[0] != 0);
  if (loses_clock && std::ranges::count(result.listed, 0) == 0) {
    result.listed.insert(result.listed.begin(), 0);
  }
  for (size_t& column : result.listed) {
    column = static_cast<size_t>(std::ranges::find(order, column) - order.begin());
  }
  for (size_t column = 0; column < order.size(); ++column) {
    result.columns[column] = recorded.columns[order[column]];
  }
  return result;
}

bool is_multiple(const Layout& recorded, const Amount& every) {
  const bool same_clock =
      recorded.clock.kind == Clock::Kind::kEvent ? every.column == 0 : !every.column;
  const bool is_regular =
      recorded.clock.period != 0 && recorded.clock.rate_hz == 0 && recorded.clock.jitter == 0;
  return same_clock && is_regular && every.value % recorded.clock.period == 0;
}

}  // namespace perfslice
