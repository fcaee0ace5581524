#pragma once

#include <cstddef>
#include <cstdint>

namespace perfslice {

// A bit set of a row's notes: the whole-row flags below, and the per-column bits of ColumnNote. The
// notes of a sum are the union of the notes of its parts.
using Notes = uint64_t;
inline constexpr Notes kNotePartial = 1 << 0;  // Added downstream; sources never set it.
inline constexpr Notes kNoteLate = 1 << 1;
inline constexpr Notes kNoteLost = 1 << 2;
inline constexpr Notes kNoteThrottled = 1 << 3;
inline constexpr Notes kNoteEstimated = 1 << 4;  // Column::estimation gives its meaning per column.
inline constexpr int kNoteFlags = 5;
inline constexpr Notes kAllFlags = (1 << kNoteFlags) - 1;

// A flag that can be set on single columns, with one bit per column from `first_bit`.
struct ColumnNote {
  Notes flag;
  size_t first_bit;
  size_t columns;

  constexpr Notes on_any() const { return ((Notes{1} << columns) - 1) << first_bit; }
  // The note for one column. A column beyond the last bit gets the whole-row flag.
  constexpr Notes on(size_t column) const {
    return column < columns ? Notes{1} << (first_bit + column) : flag;
  }
};

// The column had no counter in this row: a count of 0 is missing, and any other count is not this
// row's alone. A source may catch up later, so the note affects a total only if it is on a thread's
// last snapshot.
inline constexpr ColumnNote kLacking = {kNoteLost, 8, 32};
inline constexpr ColumnNote kThrottled = {kNoteThrottled, 40, 24};

// The whole-row flags, plus the flag of each per-column note that is set on any column.
constexpr Notes flags_of(Notes notes) {
  return (notes & kAllFlags) | ((notes & kLacking.on_any()) != 0 ? kNoteLost : 0) |
         ((notes & kThrottled.on_any()) != 0 ? kNoteThrottled : 0);
}

}  // namespace perfslice
