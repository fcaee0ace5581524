#pragma once

#include <optional>
#include <string>

#include "core/notes.h"
#include "output/grid.h"

namespace perfslice {

// One figure in two runs. A cell is empty where its run lacks the figure.
struct Change {
  std::string name;
  Cell a, b;
  std::string detail;              // A function's file; or a total's name in B, if it differs.
  Notes notes_a = 0, notes_b = 0;  // For a total.

  Cell difference() const;
  std::optional<long double> percent() const;  // nullopt if the baseline is 0.
  std::string note() const;                    // "lost in B", or empty.
};

}  // namespace perfslice
