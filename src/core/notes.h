#pragma once

#include <cstddef>
#include <cstdint>

namespace perfslice {

// Why a row is not an ordinary one: a set of the flags below, and of notes on single columns. The
// notes of a sum are the union of its parts'.
using Notes = uint64_t;
inline constexpr Notes kNotePartial = 1 << 0;  // Added downstream; sources never set it.
inline constexpr Notes kNoteLate = 1 << 1;
inline constexpr Notes kNoteLost = 1 << 2;
inline constexpr Notes kNoteThrottled = 1 << 3;
inline constexpr Notes kNoteEstimated = 1 << 4;  // True of what Column::estimation says.
inline constexpr int kNoteFlags = 5;
inline constexpr Notes kAllFlags = (1 << kNoteFlags) - 1;

// A flag as it stands on single columns, with a bit for each.
struct ColumnNote {
  Notes flag;
  size_t first_bit;
  size_t columns;

  constexpr Notes on_any() const { return ((Notes{1} << columns) - 1) << first_bit; }
  // For a column that has no bit, the flag has to stand on the whole row.
  constexpr Notes on(size_t column) const {
    return column < columns ? Notes{1} << (first_bit + column) : flag;
  }
};

// The column had no counter, so its count is missing if it is 0, and otherwise not the stretch's.
// A source may make up for it later, so it touches a total only in a thread's last snapshot.
inline constexpr ColumnNote kLacking = {kNoteLost, 8, 32};
inline constexpr ColumnNote kThrottled = {kNoteThrottled, 40, 24};

// The flags that stand on any column.
constexpr Notes flags_of(Notes notes) {
  return (notes & kAllFlags) | ((notes & kLacking.on_any()) != 0 ? kNoteLost : 0) |
         ((notes & kThrottled.on_any()) != 0 ? kNoteThrottled : 0);
}

}  // namespace perfslice
