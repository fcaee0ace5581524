#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/job.h"
#include "wire/session.h"

namespace perfslice {

// The variable that holds switches for testing and tuning the translator.
inline constexpr const char* kTuningVariable = "PERFSLICE_TRANSLATOR";

// Those of the form `no-OPTIMISATION`.
std::vector<std::string> optimisation_switches();

struct CpuTraits {
  bool fast_loop_instruction = false;
  bool has_bmi2 = false;
  bool has_rtm = false;
};
CpuTraits this_cpu();

wire::Event wire_event(const Column& column);  // Not of a callee.
// Throws Error if the job has too many callees.
wire::Event column_event(const Job& job, size_t column);

// `tuning` is a comma-separated list of the switches and settings in docs/translator.md. Throws
// Error if it is anything else.
wire::Config configure_runtime(const Job& job, CpuTraits cpu, std::string_view tuning);

}  // namespace perfslice
