// The tool's side of --sample.
#pragma once

#include <string>
#include <vector>

#include "core/job.h"
#include "wire/sampling.h"

namespace perfslice {

wire::SamplingPlan sampling_plan(const Job& job);

// The summary's lines on how far the totals can be trusted.
std::vector<std::string> sampling_notices(const Job& job, const wire::SamplingSums& sums);

}  // namespace perfslice
