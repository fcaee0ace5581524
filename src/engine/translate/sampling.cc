#include "engine/translate/sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace perfslice {
namespace {

// With fewer, their spread says little.
constexpr uint64_t kFewestWindows = 10;

double number(const std::atomic<uint64_t>& sum) { return static_cast<double>(sum.load()); }

// Half the width of the interval, as a count.
double margin(const wire::SamplingSums& sums, const wire::SamplingSums::OfEvent& event) {
  // More than the 1.96 of a normal distribution, as a few windows hold most of the misses.
  constexpr double kDeviations = 2.5;
  // The warm-up leaves about this much bias.
  constexpr double kBias = 0.04;
  // An event that no window saw may still occur three times in as many instructions.
  const double unseen = 3 * number(sums.other_instructions) / number(sums.simulated_instructions);
  const double variance =
      std::ldexp(number(event.upper_variance), 32) + number(event.lower_variance);
  return kDeviations * std::sqrt(variance) + kBias * number(event.extrapolated) + unseen;
}

}  // namespace

// The windows and warm-ups then take about as long as counting the gaps does.
wire::SamplingPlan sampling_plan(const Job& job) {
  constexpr uint32_t kShortestWarmUp = 2'000'000;
  const uint32_t warm_up = std::max(job.model->warm_up, kShortestWarmUp);
  return {.gap = 14 * warm_up, .warm_up = warm_up, .window = warm_up};
}

std::vector<std::string> sampling_notices(const Job& job, const wire::SamplingSums& sums) {
  if (sums.other_instructions == 0) return {"--sample left nothing out, as the run was short"};
  const double all = number(sums.simulated_instructions) + number(sums.other_instructions);
  std::string line = fmt::format(
      "model/ events are estimated from {} windows, which held {:.1f}% of the instructions",
      sums.windows.load(), 100 * number(sums.simulated_instructions) / all);
  if (sums.windows < kFewestWindows)
    return {line + "; that is too few to trust, so leave out --sample"};

  std::vector<std::string> lines = {
      line + "; between them, each piece of code goes on at the rates that it had there"};
  for (const Column& column : job.layout.columns) {
    const auto* modelled = std::get_if<ModelledEvent>(&column.encoding);
    if (modelled == nullptr) continue;
    const wire::SamplingSums::OfEvent& event = sums.events[modelled->counter];
    const double total = number(event.simulated) + number(event.extrapolated);
    const double half = margin(sums, event);
    lines.push_back(fmt::format(
        "with 95% confidence, the total of {} is within {:.0f}{} of a whole simulation's",
        column.name, half, total > 0 ? fmt::format(" ({:.1f}%)", 100 * half / total) : ""));
  }
  return lines;
}

}  // namespace perfslice
