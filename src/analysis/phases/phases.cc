#include "analysis/phases/phases.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "analysis/phases/behaviour.h"
#include "analysis/rows/column_notes.h"
#include "analysis/rows/totals.h"
#include "core/text.h"

namespace perfslice {
namespace {

using Stretches = std::vector<Behaviour::Stretch>;

bool is_too_short(const Behaviour::Stretch& stretch, size_t blocks) {
  // A row that straddles a change is like neither side, so one row is never a phase.
  const double fewest = blocks < 12 ? 2 : 3;
  // Start-up and exit are not phases, so a stretch at either end must be longer.
  const double least_share = stretch.first == 0 || stretch.end == blocks ? 0.03 : 0.009;
  return stretch.size() < std::max(fewest, least_share * static_cast<double>(blocks));
}

// Repeatedly merges the most similar neighbours, among those that are too short or do not differ.
Stretches merged_blocks(const Behaviour& behaviour) {
  Stretches stretches = behaviour.blocks();
  const size_t blocks = stretches.size();
  // A stretch is stored at the index of its first block, with the cost of merging it with the next.
  std::vector<double> costs(blocks, HUGE_VAL);
  std::vector<size_t> previous(blocks + 1);
  const auto price = [&](size_t first) {
    const Behaviour::Stretch& left = stretches[first];
    previous[left.end] = first;
    costs[first] = HUGE_VAL;
    if (left.end == blocks) return;
    const Behaviour::Stretch& right = stretches[left.end];
    if (is_too_short(left, blocks) || is_too_short(right, blocks) ||
        !behaviour.differ(left, right)) {
      costs[first] = Behaviour::merging_cost(left, right);
    }
  };
  for (size_t first = 0; first < blocks; ++first) price(first);
  while (true) {
    const auto first = static_cast<size_t>(std::ranges::min_element(costs) - costs.begin());
    if (costs[first] == HUGE_VAL) break;
    costs[stretches[first].end] = HUGE_VAL;
    stretches[first].add(stretches[stretches[first].end]);
    price(first);
    if (first != 0) price(previous[first]);
  }
  Stretches result;
  for (size_t first = 0; first < blocks; first = stretches[first].end) {
    result.push_back(stretches[first]);
  }
  return result;
}

// A stretch gets the kind whose first stretch is nearest, if near enough; otherwise a new kind.
std::vector<size_t> kinds_of(const Stretches& stretches, const Behaviour& behaviour) {
  std::vector<size_t> kinds, founders;
  for (const Behaviour::Stretch& stretch : stretches) {
    size_t nearest = founders.size();
    double least_gap = 1;
    for (size_t kind = 0; kind < founders.size(); ++kind) {
      const Behaviour::Stretch& founder = stretches[founders[kind]];
      const double gap =
          std::max(behaviour.rate_gap(stretch, founder), Behaviour::function_gap(stretch, founder));
      if (gap >= least_gap || kind == kinds.back()) continue;
      least_gap = gap;
      nearest = kind;
    }
    if (nearest == founders.size()) founders.push_back(kinds.size());
    kinds.push_back(nearest);
  }
  return kinds;
}

// Removes aliasing: boundaries that are nearly in step with a steady loop drift through its
// functions again and again, while no rate changes. Such stretches are not phases.
Stretches without_aliases(const Stretches& stretches, const Behaviour& behaviour) {
  constexpr ptrdiff_t kFewestRounds = 3;
  const std::vector<size_t> kinds = kinds_of(stretches, behaviour);
  const auto recurs = [&](size_t at) {
    return std::ranges::count(kinds, kinds[at]) >= kFewestRounds;
  };
  Stretches result = {stretches[0]};
  for (size_t at = 1; at < stretches.size(); ++at) {
    if ((recurs(at - 1) || recurs(at)) &&
        behaviour.has_same_rates(stretches[at - 1], stretches[at])) {
      result.back().add(stretches[at]);
    } else {
      result.push_back(stretches[at]);
    }
  }
  return result;
}

Phase phase_of(const RowLog& log, size_t first, size_t end, const Layout& layout) {
  const size_t columns = layout.columns.size();
  Phase phase{
      .begin = log.begin(first),
      .end = log.end(end - 1),
      .rows = std::min(end * log.rows_per_entry(), log.rows()) - first * log.rows_per_entry(),
      .counts = std::vector<uint64_t>(columns)};
  if (layout.clock.kind == Clock::Kind::kWallTime) phase.wall_ns = phase.end - phase.begin;
  std::unordered_map<const Function*, size_t> entries;
  size_t most = 0;
  Apportioning apportioning;
  if (first != 0) apportioning.pass(log.notes(first - 1));
  for (size_t entry = first; entry < end; ++entry) {
    for (size_t column = 0; column < columns; ++column) {
      phase.counts[column] += log.count(entry, column);
    }
    phase.notes |= log.notes(entry) & kNotesOfTotals;
    apportioning.add(log.notes(entry));
    if (const size_t seen = ++entries[log.function(entry)]; seen > most) {
      most = seen;
      phase.function = log.function(entry);
    }
  }
  phase.notes = apportioning.close(phase.notes, phase.counts, layout.columns);
  phase.function_share = static_cast<double>(most) / static_cast<double>(end - first);
  return phase;
}

// Whether the first phase is just the dynamic loader, which stands out in a short run.
bool is_loading(const Phase& first, const RowLog& log) {
  return first.function != nullptr && base_name(first.function->file).starts_with("ld-") &&
         first.rows < log.rows() / 4;
}

}  // namespace

std::string Phase::kind_name() const {
  constexpr size_t kLetters = 26;
  std::string name;
  for (size_t rest = kind + 1; rest != 0; rest = (rest - 1) / kLetters) {
    name.insert(name.begin(), static_cast<char>('A' + (rest - 1) % kLetters));
  }
  return name;
}

std::vector<Phase> find_phases(const RowLog& log, const Layout& layout) {
  const Behaviour behaviour(log, layout);
  Stretches stretches = without_aliases(merged_blocks(behaviour), behaviour);
  while (is_loading(phase_of(log, 0, behaviour.first_entry(stretches[0].end), layout), log)) {
    stretches.erase(stretches.begin());
  }
  const std::vector<size_t> kinds = kinds_of(stretches, behaviour);
  std::vector<Phase> phases;
  size_t first = 0;
  for (size_t at = 0; at < stretches.size(); ++at) {
    size_t end = behaviour.first_entry(stretches[at].end);
    if (at + 1 < stretches.size()) {
      end = behaviour.best_boundary(first, end, behaviour.first_entry(stretches[at + 1].end));
    }
    phases.push_back(phase_of(log, first, end, layout));
    phases.back().kind = kinds[at];
    first = end;
  }
  return phases;
}

}  // namespace perfslice
