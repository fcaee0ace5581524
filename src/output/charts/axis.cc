#include "output/charts/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace perfslice {
namespace {

// The smallest round number that is at least `value`, which is positive.
double round_above(double value, std::initializer_list<double> mantissas) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double mantissa : mantissas) {
    if (mantissa * power >= value * (1 - 1e-9)) return mantissa * power;
  }
  return 10 * power;
}

struct Prefix {
  double factor;
  const char* name;
};

Prefix count_prefix(double value) {
  constexpr std::array<Prefix, 5> kPrefixes = {
      {{1e15, "P"}, {1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}}};
  for (const Prefix& prefix : kPrefixes) {
    if (std::abs(value) >= prefix.factor * 0.9995) return prefix;
  }
  return {1, ""};
}

Prefix time_unit(double time_ns) {
  if (time_ns >= 2e9) return {1e9, "s"};
  return time_ns >= 2e6 ? Prefix{1e6, "ms"} : Prefix{1e3, "us"};
}

// Three significant digits: "0.85", "12.5k", "300M".
std::string short_number(double value) {
  const Prefix prefix = count_prefix(value);
  return fmt::format("{:.3g}{}", value / prefix.factor, prefix.name);
}

}  // namespace

ClockAxis::ClockAxis(const Layout& layout, const Track& track, size_t most_ticks)
    : begin(static_cast<double>(track.begin)),
      end(std::max(static_cast<double>(track.end), begin + std::max(1.0, begin * 1e-9))) {
  const bool by_event = layout.clock.kind == Clock::Kind::kEvent;
  const bool in_time = !by_event || layout.columns[0].unit == Unit::kNanoseconds;
  const Prefix prefix = in_time ? time_unit(end) : count_prefix(end / 2);
  name = by_event ? layout.columns[0].name : "time";
  if (in_time) name += fmt::format(" ({})", prefix.name);

  const double step = round_above(
      std::max(1.0, (end - begin) / static_cast<double>(std::max<size_t>(most_ticks, 2))),
      {1, 2, 5});
  for (double count = std::ceil(begin / step); count * step <= end; ++count) {
    const double value = count * step;
    ticks.push_back({value, fmt::format("{:.12g}{}", value / prefix.factor,
                                        in_time || value == 0 ? "" : prefix.name)});
  }
}

ValueAxis::ValueAxis(const std::vector<Bin>& bins, size_t curve, size_t steps) {
  constexpr double kRoomAboveMeans = 4;
  double highest_mean = 0;
  for (const Bin& bin : bins) {
    whole.add(bin.curves[curve]);
    if (!bin.curves[curve].empty()) highest_mean = std::max(highest_mean, bin.curves[curve].mean());
  }
  const double bottom = std::clamp(whole.low, -1e300, 0.0);
  double top = std::clamp(whole.high, 0.0, 1e300);
  if (highest_mean > 0 && top > kRoomAboveMeans * highest_mean) top = 1.5 * highest_mean;
  if (top - bottom < 1e-300) top = 1;

  // If the range includes negative values, an extra step may be needed to cover both sides of 0.
  const auto parts = static_cast<double>(steps - (bottom < 0 && top > 0 ? 1 : 0));
  const double step = round_above((top - bottom) / parts, {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8});
  const double first = std::floor(bottom / step);
  for (size_t at = 0; at <= steps; ++at) {
    const double value = (first + static_cast<double>(at)) * step;
    ticks.push_back({value, short_number(value)});
  }
  low = ticks.front().value;
  high = ticks.back().value;
}

double ValueAxis::share(double value) const {
  return value > low ? std::min((value - low) / (high - low), 1.0) : 0;
}

std::string curve_title(const Curve& curve) {
  if (curve.unit == "IPC") return "IPC, " + curve.name;
  return curve.unit.empty() ? curve.name : curve.name + " " + curve.unit;
}

std::string envelope_text(const Envelope& envelope) {
  if (envelope.empty()) return "not counted";
  return fmt::format("mean {}, min {}, max {}", short_number(envelope.mean()),
                     short_number(envelope.low), short_number(envelope.high));
}

const char* shade_text(const Layout& layout) {
  return Spread::find(layout.columns) ? "lowest to highest row of any native pass"
                                      : "lowest to highest row";
}

std::string track_text(const Overview& overview, const Track& track) {
  std::string text =
      fmt::format("{}: {} row{}", track.title(), track.rows, track.rows == 1 ? "" : "s");
  if (overview.tracks().size() > 1) {
    text += overview.layout().per_cpu ? ", the busiest CPU" : ", the busiest thread";
  }
  return text;
}

std::vector<Curve> charted_curves(const Layout& layout, const std::vector<Metric>& metrics,
                                  const std::vector<Curve>& named) {
  if (!named.empty()) return named;
  std::vector<Curve> curves = curves_of(layout, metrics);
  std::erase_if(curves, [](const Curve& curve) { return !curve.shown; });
  return curves;
}

}  // namespace perfslice
