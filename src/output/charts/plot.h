#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/overview/overview.h"

namespace perfslice {

struct PlotShape {
  size_t width = 80;
  size_t charts = 1;        // Of the overview's first curves.
  size_t chart_height = 7;  // Without its title; at least 3, and odd so that a line is its middle.
  bool unicode = false;
  bool colour = false;

  // The most that a plot of this shape has.
  size_t lines() const;
};

// Charts of a track, as lines of text that are narrower than the shape.
std::vector<std::string> plot_lines(const Overview& overview, const Track& track,
                                    const PlotShape& shape);

}  // namespace perfslice
