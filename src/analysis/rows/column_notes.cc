#include "analysis/rows/column_notes.h"

#include <algorithm>

namespace perfslice {
namespace {

// The runtime marks a single row `estimated` when it has taken out a preemption or much
// translating. That matters no more in a sum of kLongInTicks.
bool is_short(std::span<const uint64_t> counts, const std::vector<Column>& columns) {
  constexpr uint64_t kLongInTicks = 2'000'000;
  for (size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].origin == Origin::kPerturbed && !columns[column].is_translated()) {
      return counts[column] < kLongInTicks;
    }
  }
  return false;
}

// A value of wall time alone has no `parts`, but can still be `partial` or `lost`.
template <typename Noted>
Notes union_on(const Noted& noted, Notes all, const std::vector<Column>& columns,
               std::span<const size_t> parts) {
  Notes flags = all & kAllFlags & ~kNoteEstimated;
  for (const size_t column : parts) flags |= notes_on(noted, columns, column);
  return flags;
}

}  // namespace

Notes notes_on(Notes notes, const std::vector<Column>& columns, size_t column) {
  Notes flags = notes & kAllFlags;
  if (columns[column].estimation == Estimation::kNever) flags &= ~kNoteEstimated;
  for (const ColumnNote& note : {kLacking, kThrottled}) {
    if ((notes & note.on(column)) != 0) flags |= note.flag;
  }
  return flags;
}

Notes notes_on(const Row& row, const std::vector<Column>& columns, size_t column) {
  if (row.notes == 0) return 0;
  const Notes flags = notes_on(row.notes, columns, column);
  const CounterTime& time = row.time_of(column);
  const bool is_unscaled = row.column_times != nullptr && time.running_ns >= time.enabled_ns;
  return is_unscaled || !row.has_count(column) ? flags & ~kNoteEstimated : flags;
}

Notes notes_on(Notes notes, const std::vector<Column>& columns, std::span<const size_t> parts) {
  return union_on(notes, notes, columns, parts);
}

Notes notes_on(const Row& row, const std::vector<Column>& columns, std::span<const size_t> parts) {
  return union_on(row, row.notes, columns, parts);
}

std::vector<size_t> parts_of(const Ratio& ratio) {
  return {ratio.numerator(), ratio.denominator().value_or(ratio.numerator())};
}

bool sums_are_estimated(const std::vector<Column>& columns) {
  return std::ranges::count(columns, Estimation::kScaled, &Column::estimation) != 0;
}

Notes reordered(Notes notes, std::span<const size_t> order) {
  Notes moved = notes & kAllFlags;
  if (moved == notes) return notes;
  for (size_t column = 0; column < order.size(); ++column) {
    for (const ColumnNote& note : {kLacking, kThrottled}) {
      if ((notes & note.on(order[column])) != 0) moved |= note.on(column);
    }
  }
  return moved;
}

Notes Apportioning::close(Notes notes, std::span<const uint64_t> counts,
                          const std::vector<Column>& columns) {
  const bool stays = (notes & kNoteEstimated) == 0 || begins_within_ || streak_ != 0 ||
                     sums_are_estimated(columns) || (holds_lone_row_ && is_short(counts, columns));
  is_empty_ = true;
  holds_lone_row_ = false;
  return stays ? notes : notes & ~kNoteEstimated;
}

}  // namespace perfslice
