#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/overview/overview.h"

namespace perfslice {

struct PlotShape {
  size_t width = 80;
  size_t charts = 1;        // How many of the overview's curves to draw, from the first.
  size_t chart_height = 7;  // Without the title; at least 3, and odd, to have a middle line.
  bool unicode = false;
  bool colour = false;

  // The most lines that a plot of this shape can have.
  size_t lines() const;
};

// Charts of a track, as lines of text that are narrower than shape.width.
std::vector<std::string> plot_lines(const Overview& overview, const Track& track,
                                    const PlotShape& shape);

}  // namespace perfslice
