#pragma once

#include "cli/options/command_line.h"

namespace perfslice {

inline constexpr const char* kDefaultRecording = "run.slices";

// Each takes the arguments after its name, and returns the exit status or throws Error.
int run_stat(const Arguments& arguments);
int run_record(const Arguments& arguments);
int run_report(const Arguments& arguments);
int run_diff(const Arguments& arguments);
int run_run(const Arguments& arguments);
int run_trace(const Arguments& arguments);
int run_list(const Arguments& arguments);
int run_doctor(const Arguments& arguments);

}  // namespace perfslice
