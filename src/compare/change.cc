#include "compare/change.h"

#include <cmath>

#include "output/fields.h"

namespace perfslice {

Cell Change::difference() const {
  const std::optional<long double> before = number_in(a);
  const std::optional<long double> after = number_in(b);
  if (!before || !after) return {};
  const long double change = *after - *before;
  if (std::holds_alternative<uint64_t>(a) && std::abs(change) < 0x1p63L) {
    return static_cast<int64_t>(change);
  }
  return static_cast<double>(change);
}

std::optional<long double> Change::percent() const {
  const std::optional<long double> before = number_in(a);
  const std::optional<long double> after = number_in(b);
  if (!before || !after || *before == 0) return std::nullopt;
  return 100 * (*after - *before) / std::abs(*before);
}

std::string Change::note() const {
  if (notes_a == notes_b) return notes_a == 0 ? "" : note_text(notes_a) + " in A and B";
  if (notes_b == 0) return note_text(notes_a) + " in A";
  return (notes_a == 0 ? "" : note_text(notes_a) + " in A, ") + note_text(notes_b) + " in B";
}

}  // namespace perfslice
