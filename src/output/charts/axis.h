#pragma once

#include <string>
#include <vector>

#include "analysis/overview/overview.h"

// What the terminal plot and the SVG figure share.
namespace perfslice {

struct Tick {
  double value = 0;
  std::string label;
};

// The x axis: the clock, from the start of a track to its end.
struct ClockAxis {
  // With at most about `most_ticks`.
  ClockAxis(const Layout& layout, const Track& track, size_t most_ticks);

  double share(double position) const { return (position - begin) / (end - begin); }

  std::string name;  // "instructions:u", "time (ms)".
  double begin = 0;
  double end = 0;  // Greater than `begin`.
  std::vector<Tick> ticks;
};

// The y axis of a curve. It includes 0, and clips extremes that would flatten the line of means.
struct ValueAxis {
  ValueAxis(const std::vector<Bin>& bins, size_t curve, size_t steps);

  // The value's height, clamped from 0 at the bottom to 1 at the top.
  double share(double value) const;

  Envelope whole;
  double low = 0;
  double high = 0;  // Greater than `low`.
  std::vector<Tick> ticks;
};

// "tsc/cycles/ per row".
std::string curve_title(const Curve& curve);
// "mean 1.12, min 0.2, max 2.87".
std::string envelope_text(const Envelope& envelope);
// "lowest to highest row".
const char* shade_text(const Layout& layout);
// "thread bzip2-4711: 45740 rows".
std::string track_text(const Overview& overview, const Track& track);

// The curves that --chart named, or else those that are charted by default.
std::vector<Curve> charted_curves(const Layout& layout, const std::vector<Metric>& metrics,
                                  const std::vector<Curve>& named);

}  // namespace perfslice
